/* Compiles only if weir's declarations of the driver agree with the Toolkit's own header. */
#include <cuda.h>

/* From CUDA 13 these names stand for later versions, and the header hides the older ones. cudaTypedefs.h keeps them. */
#include <cudaTypedefs.h>
#undef cuMemPrefetchAsync
#undef cuMemAdvise
#undef cuGraphNodeGetDependencies
#if CUDA_VERSION >= 13000
__typeof__(*(PFN_cuMemPrefetchAsync_v8000)0) cuMemPrefetchAsync;
__typeof__(*(PFN_cuMemAdvise_v8000)0) cuMemAdvise;
__typeof__(*(PFN_cuGraphNodeGetDependencies_v10000)0) cuGraphNodeGetDependencies;
__typeof__(*(PFN_cuStreamGetCaptureInfo_v11030)0) cuStreamGetCaptureInfo_v2;
#endif

#define WEIR_CUDA_CALL(symbol, since, parameters)                                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), CUresult parameters), #symbol);
#include "lib/backend/cuda_calls.def"

#define WEIR_CUDA_CONSTANT(name, value) _Static_assert((name) == (value), #name);
#include "lib/backend/cuda_constants.def"

/* The types as lib/backend/cuda_types.h has them. */
#define SAME_TYPE(theirs, ours) _Static_assert(__builtin_types_compatible_p(theirs, ours), #theirs)
SAME_TYPE(CUresult, unsigned);
SAME_TYPE(CUdevice, int);
SAME_TYPE(CUdeviceptr, unsigned long long);
SAME_TYPE(CUcontext, struct CUctx_st *);
SAME_TYPE(CUstream, struct CUstream_st *);
SAME_TYPE(CUevent, struct CUevent_st *);
SAME_TYPE(CUgraph, struct CUgraph_st *);
SAME_TYPE(CUgraphNode, struct CUgraphNode_st *);
SAME_TYPE(CUuserObject, struct CUuserObject_st *);
SAME_TYPE(CUpointer_attribute, unsigned);
SAME_TYPE(CUmem_advise, unsigned);
SAME_TYPE(CUstreamCaptureStatus, unsigned);
SAME_TYPE(CUstreamCaptureMode, unsigned);
SAME_TYPE(CUdevice_attribute, unsigned);
SAME_TYPE(CUmemAllocationGranularity_flags, unsigned);
SAME_TYPE(CUmemGenericAllocationHandle, unsigned long long);
