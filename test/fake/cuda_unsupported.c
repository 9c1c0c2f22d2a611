/* cuda_unsupported.c: functions that Open MPI and UCX must find in order to load, but can do without. */
#include "test/fake/cuda_state.h"

#define UNSUPPORTED(symbol)                                                                                            \
    CUresult symbol(void);                                                                                             \
    CUresult symbol(void)                                                                                              \
    {                                                                                                                  \
        DRIVER_CALL(CUDA_ERROR_NOT_SUPPORTED);                                                                         \
    }

UNSUPPORTED(cuIpcOpenEventHandle)
UNSUPPORTED(cuMemExportToShareableHandle)
UNSUPPORTED(cuMemImportFromShareableHandle)
UNSUPPORTED(cuMemPoolExportPointer)
UNSUPPORTED(cuMemPoolExportToShareableHandle)
UNSUPPORTED(cuMemPoolGetAccess)
UNSUPPORTED(cuMemPoolImportFromShareableHandle)
UNSUPPORTED(cuMemPoolImportPointer)
UNSUPPORTED(cuStreamAddCallback)
