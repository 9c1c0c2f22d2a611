/* cuda_types.h: the few driver types and constants that weir needs, so that it builds with no CUDA Toolkit.
 *
 * A test compiles the two .def files against the Toolkit's own cuda.h. */
#pragma once

#include <stddef.h>

typedef unsigned CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef unsigned CUpointer_attribute;
typedef unsigned CUmem_advise;
typedef unsigned CUstreamCaptureStatus;
typedef unsigned CUstreamCaptureMode;

enum {
#define WEIR_CUDA_CONSTANT(name, value) name = (value),
#include "lib/backend/cuda_constants.def"
#undef WEIR_CUDA_CONSTANT
};
