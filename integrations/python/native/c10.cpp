#include "c10.h"

#include <algorithm>
#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <typeinfo>

#define PLUGGABLE "_ZN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocator"
#if _GLIBCXX_USE_CXX11_ABI
#define STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#else
#define STRING "Ss"
#endif

namespace
{

/* Many times the size of c10::Error, which only PyTorch's headers know. */
constexpr size_t error_room = 4096;

struct source_location {
    const char *function;
    const char *file;
    uint32_t line;
};

struct stream_object {
    int8_t device_type;
    int8_t device;
    int64_t id; /* For a stream that PyTorch did not create, its handle. */
};

struct allocator_object {
    void **methods;
};

struct shareable_handle {
    ptrdiff_t offset;
    std::string handle;
};

struct ipc_handle {
    char bytes[64];
};

void (*construct_error)(void *, source_location, std::string);
std::type_info *out_of_memory_type;
stream_object (*current_stream)(int8_t);
void *(*handle_of)(const stream_object *);

allocator_object *replaced_allocator;
struct {
    void *(*segment_of)(void *);
    ptrdiff_t init_slot;
    ptrdiff_t open_slot;
    int8_t (*device_count)();
    bool (*collect)();
    int (*get_handle)(ipc_handle *, void *);
    int (*clear_error)();
    const char *(*describe_error)(int);
} sharing;

template <typename Pointer> bool find(void *library, const char *name, Pointer &pointer)
{
    pointer = reinterpret_cast<Pointer>(dlsym(library, name));
    return pointer != nullptr;
}

void destroy_error(void *error)
{
    static_cast<std::exception *>(error)->~exception();
}

allocator_object *current_allocator(void *library)
{
    allocator_object *const *current;
    return find(library, "_ZN3c104cuda20CUDACachingAllocator9allocatorE", current) ? *current : nullptr;
}

/* The pluggable allocator's table of methods. All allocators have a method in the same slot. */
class method_table
{
  public:
    explicit method_table(void *library) : library_(library), object_(current_allocator(library))
    {
        Dl_info place;
        void *symbol;
        if (!object_ || !find(library, "_ZTVN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocatorE", begin_) ||
            !dladdr1(begin_, &place, &symbol, RTLD_DL_SYMENT) || !symbol)
            return;
        void **end = begin_ + static_cast<const ElfW(Sym) *>(symbol)->st_size / sizeof *begin_;
        if (object_->methods < begin_ || object_->methods >= end)
            return;
        /* The object gets a table of its own, as a subclass would. It lives as long as the process. */
        end_ = end;
        methods_ = object_->methods;
        void **copy = new void *[static_cast<size_t>(end_ - begin_)];
        std::copy(begin_, end_, copy);
        object_->methods = copy + (methods_ - begin_);
    }

    bool find_slot(const char *name, ptrdiff_t &slot) const
    {
        void *method;
        if (!find(library_, name, method) || std::count(methods_, end_, method) != 1)
            return false;
        slot = std::find(methods_, end_, method) - methods_;
        return true;
    }

    template <typename Function> void replace(ptrdiff_t slot, Function *method) const
    {
        object_->methods[slot] = reinterpret_cast<void *>(method);
    }

  private:
    void *library_;
    allocator_object *object_;
    void **begin_ = nullptr;
    void **methods_ = nullptr; /* This and the next are NULL if the current allocator is not a pluggable one. */
    void **end_ = nullptr;
};

/* A handle is never kept, since a segment's address may come back as another's. */
shareable_handle share(void * /*allocator*/, void *ptr)
{
    void *segment = sharing.segment_of(ptr);
    ipc_handle handle{};
    /* Unlike the driver, the runtime gives a context to a thread that has none, such as a queue's feeder. */
    if (int error = sharing.get_handle(&handle, segment)) {
        sharing.clear_error();
        throw std::runtime_error(
            std::string("weir: cannot send this tensor to another process: cudaIpcGetMemHandle: ") +
            sharing.describe_error(error));
    }
    /* PyTorch reads every version up to its own. This is the first, with the letter for a plain allocation. */
    return {static_cast<char *>(ptr) - static_cast<char *>(segment),
            std::string{'\1', 'c'}.append(handle.bytes, sizeof handle.bytes)};
}

/* PyTorch's own allocator knows every form of handle, and keeps a mapping just as long as a tensor lies in it.
 * Starting it takes no memory from the device. */
std::shared_ptr<void> open_shared(void * /*allocator*/, std::string handle)
{
    static std::once_flag started;
    void **methods = replaced_allocator->methods;
    auto init = reinterpret_cast<void (*)(void *, int)>(methods[sharing.init_slot]);
    std::call_once(started, init, replaced_allocator, sharing.device_count());
    return reinterpret_cast<decltype(&open_shared)>(methods[sharing.open_slot])(replaced_allocator, std::move(handle));
}

/* Only the name of getIpcDevPtr shows that PyTorch's strings are ours, so it vouches for shareIpcHandle too. */
void override_sharing(void *library, const method_table &table)
{
    ptrdiff_t share_slot;
    if (replaced_allocator && table.find_slot(PLUGGABLE "12getIpcDevPtrE" STRING, sharing.open_slot) &&
        table.find_slot(PLUGGABLE "14shareIpcHandleEPv", share_slot) &&
        table.find_slot(PLUGGABLE "4initEi", sharing.init_slot) &&
        find(library, "_ZN3c104cuda12device_countEv", sharing.device_count) &&
        find(library, "_ZN5torch14CudaIPCCollectEv", sharing.collect) &&
        find(library, "cudaIpcGetMemHandle", sharing.get_handle) &&
        find(library, "cudaGetLastError", sharing.clear_error) &&
        find(library, "cudaGetErrorString", sharing.describe_error)) {
        table.replace(share_slot, share);
        table.replace(sharing.open_slot, open_shared);
    }
}

} // namespace

void c10_note_allocator(void *library)
{
    replaced_allocator = current_allocator(library);
}

bool c10_bind(void *library)
{
    bool errors = find(library, "_ZN3c105ErrorC1ENS_14SourceLocationE" STRING, construct_error) &&
                  find(library, "_ZTIN3c1016OutOfMemoryErrorE", out_of_memory_type);
    bool streams = find(library, "_ZN3c104cuda20getCurrentCUDAStreamEa", current_stream) &&
                   find(library, "_ZNK3c104cuda10CUDAStream6streamEv", handle_of);
    return errors && streams;
}

void c10_throw_out_of_memory(std::string message)
{
    if (!out_of_memory_type)
        throw std::runtime_error(message);
    /* OutOfMemoryError adds nothing to its base, so the base's constructor makes one. */
    void *error = abi::__cxa_allocate_exception(error_room);
    construct_error(error, {"allocate", __FILE__, __LINE__}, std::move(message));
    abi::__cxa_throw(error, out_of_memory_type, destroy_error);
}

bool c10_stream_lasts(int device, void *stream)
{
    if (!stream || !handle_of)
        return !stream;
    stream_object current = current_stream(static_cast<int8_t>(device));
    return current.id != reinterpret_cast<intptr_t>(stream) && handle_of(&current) == stream;
}

bool c10_override(void *library, void (*cache_info)(void *, int8_t, size_t *), void *(*segment_of)(void *))
{
    method_table table(library);
    sharing.segment_of = segment_of;
    override_sharing(library, table);
    ptrdiff_t slot;
    if (!table.find_slot(PLUGGABLE "9cacheInfoEaPm", slot))
        return false;
    table.replace(slot, cache_info);
    return true;
}

void c10_collect_sent()
{
    sharing.collect();
}
