/* Compiles only if weir's and the tests' declarations of the runtime agree with ROCm's own header. */
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <stddef.h>

/* So that a header from before ROCm 7.1 can be used. Were this wrong, a later one would conflict with it. */
hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id);

#define WEIR_HIP_CALL(symbol, since, result, parameters)                                                               \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), result parameters), #symbol);
#include "lib/backend/hip_calls.def"
#include "test/fake/hip/hip_extra_calls.def"

#define WEIR_HIP_CONSTANT(name, value) _Static_assert((name) == (value), #name);
#include "lib/backend/hip_constants.def"
#include "test/fake/hip/hip_extra_constants.def"

/* weir's own types come in under other names, and its constants not at all. */
typedef struct {
    hipError_t error;
    hipStream_t stream;
    hipEvent_t event;
    hipMemcpyKind kind;
    hipMemoryAdvise advice;
    hipPointer_attribute attribute;
    hipStreamCaptureStatus status;
    hipStreamCaptureMode mode;
    hipPointerAttribute_t attributes;
} theirs;

#define hipError_t our_error
#define hipStream_t our_stream
#define hipEvent_t our_event
#define hipMemcpyKind our_kind
#define hipMemoryAdvise our_advice
#define hipPointer_attribute our_attribute
#define hipStreamCaptureStatus our_status
#define hipStreamCaptureMode our_mode
#define hipPointerAttribute_t our_attributes
#include "lib/backend/hip_types.h"

#define SAME_TYPE(name) _Static_assert(__builtin_types_compatible_p(__typeof__((theirs){0}.name), our_##name), #name)
SAME_TYPE(error);
SAME_TYPE(stream);
SAME_TYPE(event);
SAME_TYPE(kind);
SAME_TYPE(advice);
SAME_TYPE(attribute);
SAME_TYPE(status);
SAME_TYPE(mode);

#define SAME_PLACE(field)                                                                                              \
    _Static_assert(offsetof(__typeof__((theirs){0}.attributes), field) == offsetof(our_attributes, field), #field)
SAME_PLACE(device);
SAME_PLACE(isManaged);
SAME_PLACE(allocationFlags);
_Static_assert(sizeof((theirs){0}.attributes) == sizeof(our_attributes), "hipPointerAttribute_t");

_Static_assert(HIP_VERSION - HIP_VERSION_PATCH == WEIR_HIP_VERSION(HIP_VERSION_MAJOR, HIP_VERSION_MINOR), "version");
#if HIP_VERSION_MAJOR == 5
_Static_assert(offsetof(__typeof__((theirs){0}.attributes), memoryType) == offsetof(our_attributes, type), "type");
_Static_assert((int)hipMemoryTypeHost == WEIR_HIP_5_MEMORY_HOST, "hipMemoryTypeHost");
#else
SAME_PLACE(type);
_Static_assert((int)hipMemoryTypeHost == WEIR_HIP_6_MEMORY_HOST, "hipMemoryTypeHost");
_Static_assert((int)hipMemoryTypeUnregistered == WEIR_HIP_6_MEMORY_UNREGISTERED, "hipMemoryTypeUnregistered");
#endif
