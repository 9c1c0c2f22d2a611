/* Compiles only if what the stand-in adds to weir's declarations agrees with the Toolkit's own header. */

/* The header then declares every version of each function, under its symbol's name. */
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <cuda.h>

#define WEIR_CUDA_CALL(symbol, since, parameters)                                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), CUresult parameters), #symbol);
#include "test/fake/cuda_extra_calls.def"
#include "test/fake/cuda_mpi_calls.def"
