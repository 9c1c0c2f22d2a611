/* weir for C++11 and later: exceptions, owning handles and allocators.
 *
 * Streams:   as in the C headers, a stream is the vendor's own handle, and NULL is the legacy default stream.
 * Lifetimes: every owner must end before the last weir_shutdown, and before the stream or arena that it was given.
 * Errors:    a destructor never throws. What weir refuses to destroy is leaked, and so is never reused. */
#ifndef WEIR_WEIR_HPP
#define WEIR_WEIR_HPP

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#if __cplusplus >= 201703L && __has_include(<memory_resource>)
#include <memory_resource>
#endif

#include "buffer.h"
#include "stats.h"
#include "stream.h"
#include "weir.h"

namespace weir
{

/* ---- Errors ---- */

/** Any failure but WEIR_ERR_NO_MEMORY. what() gives the cause and the remedy. */
class error : public std::runtime_error
{
  public:
    error(weir_status status, const char *message) : std::runtime_error(message), status_(status)
    {
    }

    weir_status status() const noexcept
    {
        return status_;
    }

  private:
    weir_status status_;
};

/** WEIR_ERR_NO_MEMORY. what() says where the memory is. */
class out_of_memory : public std::bad_alloc
{
  public:
    explicit out_of_memory(const char *message) noexcept
    {
        std::snprintf(message_, sizeof message_, "%s", message);
    }

    const char *what() const noexcept override
    {
        return message_;
    }

  private:
    char message_[768]; /* Not a string, since the host may be out of memory too. */
};

/** Throws if `status`, which this thread's latest call to weir returned, is a failure. */
inline void check(weir_status status)
{
    if (status == WEIR_ERR_NO_MEMORY)
        throw out_of_memory(weir_last_error());
    if (status != WEIR_OK)
        throw error(status, weir_last_error());
}

namespace detail
{

/* What every block has without asking. */
constexpr std::size_t default_alignment = 256;

template <class T> std::size_t bytes_of(std::size_t count)
{
    if (count > PTRDIFF_MAX / sizeof(T))
        throw out_of_memory("the size of the array in bytes does not fit in a ptrdiff_t");
    return count * sizeof(T);
}

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): the owners' constructors fill these in.

/* What all owners share. `Deleter` is a function object that destroys a T * and returns a status. */
template <class T, class Deleter> class owner
{
  public:
    owner(owner &&other) noexcept : deleter_(other.deleter_), handle_(other.release())
    {
    }

    owner &operator=(owner &&other) noexcept
    {
        owner taken(std::move(other));
        std::swap(deleter_, taken.deleter_);
        std::swap(handle_, taken.handle_);
        return *this;
    }

    T *get() const noexcept
    {
        return handle_;
    }

    /** Gives up ownership. */
    T *release() noexcept
    {
        T *handle = handle_;
        handle_ = nullptr;
        return handle;
    }

    /** As the destructor, but a failure throws and leaves the owner as it was. */
    void reset()
    {
        if (handle_)
            check(deleter_(handle_));
        handle_ = nullptr;
    }

  protected:
    owner() = default;

    ~owner()
    {
        if (handle_)
            deleter_(handle_);
    }

    Deleter deleter_{};
    T *handle_ = nullptr;
};

template <class T, weir_status (*Destroy)(T *)> struct destroy_with {
    weir_status operator()(T *handle) const noexcept
    {
        return Destroy(handle);
    }
};

template <class T, weir_status (*Destroy)(T *)> using handle = owner<T, destroy_with<T, Destroy>>;

struct free_block {
    bool ordered;
    void *stream;

    weir_status operator()(void *ptr) const noexcept
    {
        if (!ordered)
            return weir_free(ptr);
        if (stream != WEIR_STREAM_PER_THREAD)
            return weir_free_async(ptr, stream);
        /* The block may have moved to another thread, whose stream this is not. The use covers a capture. */
        weir_status status = weir_record_use(ptr, stream);
        return status == WEIR_OK ? weir_free(ptr) : status;
    }
};

struct end_access {
    weir_side side;
    void *stream;

    weir_status operator()(weir_buffer *buffer) const noexcept
    {
        return weir_buffer_release(buffer, side, stream);
    }
};

// NOLINTEND(misc-non-private-member-variables-in-classes)

} // namespace detail

/* ---- Streams and events ---- */

/** A stream from weir_stream_create. Its queued work outlives it. */
class stream : public detail::handle<void, weir_stream_destroy>
{
  public:
    explicit stream(weir_stream_type type = WEIR_STREAM_NONBLOCKING, int device = WEIR_CURRENT_DEVICE)
    {
        check(weir_stream_create(type, device, &handle_));
    }

    void synchronize() const
    {
        check(weir_stream_synchronize(get()));
    }
};

/** Keeps a stream registered, which makes calls faster. End it before the stream is destroyed or captured on. */
class registration : public detail::handle<void, weir_stream_unregister>
{
  public:
    explicit registration(void *stream)
    {
        check(weir_stream_register(stream));
        handle_ = stream;
    }
};

class event : public detail::handle<weir_event, weir_event_destroy>
{
  public:
    explicit event(int device = WEIR_CURRENT_DEVICE)
    {
        check(weir_event_create(device, &handle_));
    }

    void record(void *stream)
    {
        check(weir_event_record(get(), stream));
    }

    void synchronize() const
    {
        check(weir_event_synchronize(get()));
    }
};

/* ---- Memory ---- */

/** A named arena. The arguments are those of weir_arena_create. */
class arena : public detail::handle<weir_arena, weir_arena_destroy>
{
  public:
    arena(const char *name, weir_kind kind, int device = WEIR_CURRENT_DEVICE, const char *conf = nullptr,
          unsigned flags = 0, void *home_stream = nullptr)
    {
        check(weir_arena_create(name, kind, device, conf, flags, home_stream, &handle_));
    }
};

/** Where memory comes from: the default arenas of a kind, or one arena. It owns nothing. */
class source
{
  public:
    constexpr source(weir_kind kind) noexcept : kind_(kind)
    {
    }

    source(weir_arena *arena) : arena_(arena)
    {
        weir_arena_attributes attributes{};
        attributes.struct_size = sizeof attributes;
        check(weir_arena_info(arena, &attributes));
        kind_ = attributes.kind;
    }

    source(const arena &arena) : source(arena.get())
    {
    }

    source(const arena &&) = delete;

    weir_kind kind() const noexcept
    {
        return kind_;
    }

    /** As weir_malloc: any stream may use the memory. For device memory, that means a wait for any home stream. */
    void *allocate(std::size_t bytes, std::size_t alignment) const
    {
        void *ptr = nullptr;
        check(is_plain(alignment) ? weir_malloc(&ptr, bytes, kind_)
                                  : weir_arena_malloc(chosen_arena(), &ptr, bytes, alignment));
        weir_status status = ptr && arena_ && kind_ == WEIR_DEVICE ? outlast_home_stream() : WEIR_OK;
        if (status != WEIR_OK)
            weir_free(ptr);
        check(status);
        return ptr;
    }

    /** As weir_malloc_async. Past an alignment of 256, a kind means the current device and not the stream's. */
    void *allocate_async(std::size_t bytes, std::size_t alignment, void *stream) const
    {
        void *ptr = nullptr;
        check(is_plain(alignment) ? weir_malloc_async(&ptr, bytes, kind_, stream)
                                  : weir_arena_malloc_async(chosen_arena(), &ptr, bytes, alignment, stream));
        return ptr;
    }

    friend bool operator==(const source &a, const source &b) noexcept
    {
        return a.kind_ == b.kind_ && a.arena_ == b.arena_;
    }

    friend bool operator!=(const source &a, const source &b) noexcept
    {
        return !(a == b);
    }

  private:
    bool is_plain(std::size_t alignment) const noexcept
    {
        return !arena_ && (alignment == 0 || detail::default_alignment % alignment == 0);
    }

    weir_status outlast_home_stream() const noexcept
    {
        weir_arena_attributes attributes{};
        attributes.struct_size = sizeof attributes;
        weir_status status = weir_arena_info(arena_, &attributes);
        if (status != WEIR_OK || !attributes.has_home_stream)
            return status;
        if (attributes.home_stream)
            return weir_stream_synchronize(attributes.home_stream);
        return weir_device_synchronize(attributes.device); /* NULL would be the current device's default stream. */
    }

    weir_arena *chosen_arena() const
    {
        weir_arena *chosen = arena_;
        if (!chosen)
            check(weir_arena_default(kind_, WEIR_CURRENT_DEVICE, &chosen));
        return chosen;
    }

    weir_kind kind_ = WEIR_HOST;
    weir_arena *arena_ = nullptr;
};

/** An array of elements that are neither constructed nor destroyed. */
template <class T> class block : public detail::owner<void, detail::free_block>
{
    static_assert(std::is_trivially_destructible<T>::value, "weir::block runs no destructors");

  public:
    block() = default;

    /** It is freed as by weir_free, so any stream may still be using it then. */
    block(std::size_t count, source from) : count_(count)
    {
        handle_ = from.allocate(detail::bytes_of<T>(count), alignof(T));
    }

    /** It is allocated and freed in the order of `stream`. Declare work on other streams with record_use. */
    block(std::size_t count, source from, void *stream) : count_(count)
    {
        handle_ = from.allocate_async(detail::bytes_of<T>(count), alignof(T), stream);
        deleter_ = {true, stream};
    }

    T *get() const noexcept
    {
        return static_cast<T *>(handle_);
    }

    T *release() noexcept
    {
        return static_cast<T *>(owner::release());
    }

    /** The number of elements. */
    std::size_t size() const noexcept
    {
        return handle_ ? count_ : 0;
    }

    /** Declares that the work queued on `stream` so far uses the block. */
    void record_use(void *stream) const
    {
        check(weir_record_use(handle_, stream));
    }

  private:
    std::size_t count_ = 0;
};

/* ---- Buffers ---- */

/** A held access to one side of a buffer. Keep it until the work that uses the pointer is queued. */
template <class T> class access : detail::owner<weir_buffer, detail::end_access>
{
  public:
    access(weir_buffer *buffer, weir_side side, weir_access mode, void *stream = nullptr)
    {
        check(weir_buffer_acquire(buffer, side, mode, stream, &ptr_));
        deleter_ = {side, stream};
        handle_ = buffer;
    }

    T *get() const &noexcept
    {
        return handle_ ? static_cast<T *>(ptr_) : nullptr;
    }

    /* A pointer from a temporary would outlive the access, and its work would not be ordered. */
    T *get() const && = delete;

    using owner::reset;

  private:
    void *ptr_ = nullptr;
};

/** A buffer or a view. Sizes and offsets count elements. */
template <class T> class buffer : public detail::handle<weir_buffer, weir_buffer_destroy>
{
    static_assert(std::is_trivially_copyable<T>::value, "weir::buffer copies its elements as bytes");
    static_assert(alignof(T) <= detail::default_alignment, "the sides of a buffer are aligned to 256 bytes");

  public:
    buffer() = default;

    explicit buffer(std::size_t count, unsigned flags = 0)
    {
        check(weir_buffer_create(detail::bytes_of<T>(count), flags, &handle_));
    }

    /** Takes over a handle, such as one from weir_buffer_wrap or weir_buffer_create_in. */
    static buffer adopt(weir_buffer *handle) noexcept
    {
        buffer adopted;
        adopted.handle_ = handle;
        return adopted;
    }

    buffer view(std::size_t offset, std::size_t count) const
    {
        weir_buffer *part = nullptr;
        check(weir_buffer_view(get(), detail::bytes_of<T>(offset), detail::bytes_of<T>(count), &part));
        return adopt(part);
    }

    std::size_t size() const
    {
        std::size_t bytes = 0;
        if (get())
            check(weir_buffer_size(get(), &bytes));
        return bytes / sizeof(T);
    }

    access<const T> read(weir_side side, void *stream = nullptr) const &
    {
        return {get(), side, WEIR_READ, stream};
    }

    /** Copies nothing, so the caller must write every element. */
    access<T> write(weir_side side, void *stream = nullptr) &
    {
        return {get(), side, WEIR_WRITE, stream};
    }

    access<T> read_write(weir_side side, void *stream = nullptr) &
    {
        return {get(), side, WEIR_READ_WRITE, stream};
    }

    /* The handle must outlive the access. */
    access<const T> read(weir_side side, void *stream = nullptr) const && = delete;
};

/* ---- Allocators for containers on the host ----
 * Both free with weir_free, so queued work may still be using a container's pinned or managed memory. */

template <class T, weir_kind Kind> class allocator
{
    static_assert(Kind != WEIR_DEVICE, "the host cannot touch device memory; use WEIR_MANAGED or a weir::block");

  public:
    using value_type = T;

    template <class U> struct rebind {
        using other = allocator<U, Kind>;
    };

    allocator() = default;

    template <class U> allocator(const allocator<U, Kind> &) noexcept
    {
    }

    T *allocate(std::size_t count) const
    {
        return static_cast<T *>(source(Kind).allocate(detail::bytes_of<T>(count), alignof(T)));
    }

    void deallocate(T *ptr, std::size_t) const noexcept
    {
        weir_free(const_cast<typename std::remove_cv<T>::type *>(ptr));
    }

    template <class U> bool operator==(const allocator<U, Kind> &) const noexcept
    {
        return true;
    }

    template <class U> bool operator!=(const allocator<U, Kind> &) const noexcept
    {
        return false;
    }
};

#if __cplusplus >= 201703L && __has_include(<memory_resource>)
/** A resource for std::pmr. The constructor throws if `from` holds device memory. */
class pmr_resource final : public std::pmr::memory_resource
{
  public:
    explicit pmr_resource(source from) : from_(from)
    {
        if (from.kind() == WEIR_DEVICE)
            throw error(WEIR_ERR_INVALID, "a weir::pmr_resource cannot hold device memory: the host cannot touch it");
    }

  private:
    void *do_allocate(std::size_t bytes, std::size_t alignment) override
    {
        /* std::pmr allows no null result. */
        return from_.allocate(bytes ? bytes : 1, alignment);
    }

    void do_deallocate(void *ptr, std::size_t, std::size_t) override
    {
        weir_free(ptr);
    }

    bool do_is_equal(const memory_resource &other) const noexcept override
    {
        return this == &other;
    }

    source from_;
};
#endif

/* ---- Labels and statistics ---- */

/** Labels what this thread allocates until the end of the scope. Labels nest. */
class label
{
  public:
    explicit label(const char *name)
    {
        check(weir_label_push(name));
    }

    label(const label &) = delete;
    label &operator=(const label &) = delete;

    ~label()
    {
        weir_label_pop();
    }
};

/** The text of weir_stats_print. */
inline std::string stats_text(unsigned flags = 0)
{
    struct result {
        std::string text;
        std::exception_ptr failure; /* It must not pass through C. */
    } out;
    auto keep = [](const char *text, std::size_t bytes, void *context) {
        try {
            static_cast<result *>(context)->text.assign(text, bytes);
        } catch (...) {
            static_cast<result *>(context)->failure = std::current_exception();
        }
    };
    check(weir_stats_print(flags, keep, &out));
    if (out.failure)
        std::rethrow_exception(out.failure);
    return std::move(out.text);
}

} // namespace weir

#endif
