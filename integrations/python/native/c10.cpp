#include "c10.h"

#include <algorithm>
#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <typeinfo>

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

void (*construct_error)(void *, source_location, std::string);
std::type_info *out_of_memory_type;
stream_object (*current_stream)(int8_t);
void *(*handle_of)(const stream_object *);

template <typename Pointer> bool find(void *library, const char *name, Pointer &pointer)
{
    pointer = reinterpret_cast<Pointer>(dlsym(library, name));
    return pointer != nullptr;
}

void destroy_error(void *error)
{
    static_cast<std::exception *>(error)->~exception();
}

} // namespace

bool c10_bind(void *library)
{
#if _GLIBCXX_USE_CXX11_ABI
    const char *constructor =
        "_ZN3c105ErrorC1ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
#else
    const char *constructor = "_ZN3c105ErrorC1ENS_14SourceLocationESs";
#endif
    bool errors = find(library, constructor, construct_error) &&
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

bool c10_override_cache_info(void *library, void (*method)(void *, int8_t, size_t *))
{
    void ***const *allocator; /* PyTorch's pointer to an object that starts with a pointer into its table of methods. */
    void **table;
    void *original;
    Dl_info place;
    void *symbol;
    if (!find(library, "_ZN3c104cuda20CUDACachingAllocator9allocatorE", allocator) ||
        !find(library, "_ZTVN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocatorE", table) ||
        !find(library, "_ZN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocator9cacheInfoEaPm", original) ||
        !dladdr1(table, &place, &symbol, RTLD_DL_SYMENT) || !symbol)
        return false;
    void **end = table + static_cast<const ElfW(Sym) *>(symbol)->st_size / sizeof *table;
    void **&methods = **allocator;
    if (methods < table || methods >= end || std::count(table, end, original) != 1)
        return false;
    /* The object gets a table of its own, as a subclass would. It lives as long as the process. */
    void **copy = new void *[static_cast<size_t>(end - table)];
    std::replace_copy(table, end, copy, original, reinterpret_cast<void *>(method));
    methods = copy + (methods - table);
    return true;
}
