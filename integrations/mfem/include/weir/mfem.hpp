/* weir for MFEM: a buffer wrapped as the Memory of a Vector or an Array. To pool MFEM's own memory, see umpire.hpp. */
#ifndef WEIR_MFEM_HPP
#define WEIR_MFEM_HPP

#include <climits>
#include <cstring>
#include <type_traits>

#include <mfem.hpp>
#include <weir/weir.hpp>

namespace weir
{

/** An mfem::Vector or mfem::Array<T> over a buffer's bytes, which holds an access to the buffer while it lives.
 *
 * It wraps the device side if MFEM is configured for a GPU, and otherwise the host side. MFEM may move the values to a
 * mirror of its own meanwhile, and the destructor brings them back. The view must keep its size and its memory, so it
 * cannot be resized or swapped. After writing through an alias of it, call SyncAliasMemory, as for any Vector.
 * Streams: the access is on the default stream, where MFEM works. */
template <class Container = mfem::Vector> class mfem_view final : public Container
{
    using element = typename std::remove_reference<decltype(std::declval<Container &>()[0])>::type;

  public:
    mfem_view(weir_buffer *buffer, weir_access access) : buffer_(buffer), count_(count_of(buffer)), side_(side_in_use())
    {
        check(weir_buffer_acquire(buffer_, side_, access, nullptr, &ptr_));
        try {
            /* Not the configured types: MFEM would take a MANAGED pointer for one that the host can read. */
            auto type = side_ == WEIR_SIDE_DEVICE ? mfem::MemoryType::DEVICE : mfem::MemoryType::HOST;
            if (count_ > 0)
                this->data.Wrap(static_cast<element *>(ptr_), count_, type, false);
        } catch (...) {
            weir_buffer_release(buffer_, side_, nullptr);
            throw;
        }
        this->size = count_;
        this->data.UseDevice(true);
    }

    mfem_view(const mfem_view &) = delete;

    ~mfem_view()
    {
        auto where = side_ == WEIR_SIDE_DEVICE ? mfem::MemoryClass::DEVICE : mfem::MemoryClass::HOST;
        if (this->size != count_ || (count_ > 0 && this->data.Read(where, count_) != ptr_))
            mfem::mfem_error("a weir::mfem_view was resized or given other memory, so its buffer lacks its values");
        WEIR_CHECK_OR_ABORT(weir_buffer_release(buffer_, side_, nullptr));
    }

    /** Always copies into the buffer. The container's own assignments may replace its memory. */
    mfem_view &operator=(const Container &other)
    {
        if (other.Size() != count_)
            throw error(WEIR_ERR_INVALID, "a weir::mfem_view cannot be assigned a value of another size");
        if (this != &other)
            this->data.CopyFrom(other.GetMemory(), count_);
        return *this;
    }

    mfem_view &operator=(const mfem_view &other) // NOLINT(bugprone-unhandled-self-assignment,cert-oop54-cpp)
    {
        *this = static_cast<const Container &>(other);
        return *this;
    }

    mfem_view &operator=(element value)
    {
        Container::operator=(value);
        return *this;
    }

  private:
    static int count_of(weir_buffer *buffer)
    {
        std::size_t bytes = 0;
        check(weir_buffer_size(buffer, &bytes));
        if (bytes % sizeof(element) != 0)
            throw error(WEIR_ERR_INVALID, "the buffer's size is not a whole number of elements");
        if (bytes / sizeof(element) > INT_MAX)
            throw error(WEIR_ERR_INVALID, "the buffer has more elements than MFEM can count; wrap views of it");
        return static_cast<int>(bytes / sizeof(element));
    }

    static weir_side side_in_use()
    {
        bool cuda = mfem::Device::Allows(mfem::Backend::CUDA_MASK);
        if (!cuda && !mfem::Device::Allows(mfem::Backend::HIP_MASK))
            return WEIR_SIDE_HOST;
        const char *backend = nullptr;
        check(weir_backend_name(&backend));
        if (std::strcmp(backend, cuda ? "cuda" : "hip") != 0)
            throw error(WEIR_ERR_UNSUPPORTED, "weir's backend is not that of MFEM's device; see the option `backend`");
        return WEIR_SIDE_DEVICE;
    }

    weir_buffer *buffer_;
    int count_;
    weir_side side_;
    void *ptr_ = nullptr;
};

} // namespace weir

#endif
