/* cuda_types.h: the few driver types and constants that weir needs, so that it builds with no CUDA Toolkit.
 *
 * A test compiles the two .def files against the Toolkit's own cuda.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef unsigned CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUuserObject_st *CUuserObject;
typedef unsigned CUpointer_attribute;
typedef unsigned CUmem_advise;
typedef unsigned CUstreamCaptureStatus;
typedef unsigned CUstreamCaptureMode;
typedef unsigned CUdevice_attribute;
typedef unsigned CUmemAllocationGranularity_flags;
typedef unsigned long long CUmemGenericAllocationHandle;

typedef struct {
    unsigned type;
    int id;
} CUmemLocation;

typedef struct {
    CUmemLocation location;
    unsigned flags;
} CUmemAccessDesc;

typedef struct {
    unsigned type;
    unsigned requestedHandleTypes;
    CUmemLocation location;
    void *win32HandleMetaData;
    struct {
        unsigned char compressionType;
        unsigned char gpuDirectRDMACapable;
        unsigned char unused[6];
    } allocFlags;
} CUmemAllocationProp;

/* All zeros for a full dependency. */
typedef struct {
    unsigned char ports[2];
    unsigned char type;
    unsigned char unused[5];
} CUgraphEdgeData;

enum {
#define WEIR_CUDA_CONSTANT(name, value) name = (value),
#include "lib/backend/cuda_constants.def"
#undef WEIR_CUDA_CONSTANT
};
