/* weir for PETSc: vectors over weir's memory, and conversions of memtypes and offload masks.
 * PETSc has no hook for the rest of its device memory; `weir run` pools that. Names that end in an underscore are
 * private. */
#ifndef WEIR_PETSC_H
#define WEIR_PETSC_H

#include <assert.h>

#include <petscdevice.h>
#include <petscvec.h>
#include <weir/buffer.h>
#include <weir/stream.h>

#if PETSC_VERSION_LT(3, 20, 0)
#error "weir/petsc.h needs PETSc 3.20 or later"
#endif

/* ---- Conversions ---- */

#define WEIR_SAME_AS_PETSC_(name) static_assert((int)WEIR_##name == (int)PETSC_##name, "PETSC_" #name " has changed")
WEIR_SAME_AS_PETSC_(MEMTYPE_HOST);
WEIR_SAME_AS_PETSC_(MEMTYPE_CUDA);
WEIR_SAME_AS_PETSC_(MEMTYPE_HIP);
WEIR_SAME_AS_PETSC_(MEMTYPE_SYCL);
WEIR_SAME_AS_PETSC_(MEMTYPE_NVSHMEM);
WEIR_SAME_AS_PETSC_(OFFLOAD_UNALLOCATED);
WEIR_SAME_AS_PETSC_(OFFLOAD_CPU);
WEIR_SAME_AS_PETSC_(OFFLOAD_GPU);
WEIR_SAME_AS_PETSC_(OFFLOAD_BOTH);
#undef WEIR_SAME_AS_PETSC_
static_assert((int)WEIR_OFFLOAD_EXTERNAL == (int)PETSC_OFFLOAD_KOKKOS, "PETSC_OFFLOAD_KOKKOS has changed");

static inline PetscMemType weir_memtype_to_petsc(weir_memtype memtype)
{
    return (PetscMemType)memtype;
}

static inline weir_memtype weir_memtype_from_petsc(PetscMemType memtype)
{
    return (weir_memtype)memtype;
}

/** Fails for WEIR_OFFLOAD_PARTIAL, since each of PETSc's values would make it read stale bytes. */
static inline PetscErrorCode weir_mask_to_petsc(weir_offload_mask mask, PetscOffloadMask *converted)
{
    PetscFunctionBegin;
    PetscCheck(mask != WEIR_OFFLOAD_PARTIAL, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
               "Neither side of the buffer has all its bytes, and PETSc has no mask for that; acquire one side first");
    *converted = (PetscOffloadMask)mask;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static inline weir_offload_mask weir_mask_from_petsc(PetscOffloadMask mask)
{
    return (weir_offload_mask)mask;
}

/** Raises a PETSc error with weir's message if `status` is a failure, as in PetscCall(weir_petsc_check(...)). */
static inline PetscErrorCode weir_petsc_check(weir_status status)
{
    PetscFunctionBegin;
    /* Not PETSC_ERR_MEM, whose handler prints its own advice in place of the message. */
    PetscCheck(status == WEIR_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s: %s", weir_status_name(status),
               weir_last_error());
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Vectors ---- */

/* A rank with no entries may have no array to tell by, and yet all must make the same type. */
static inline PetscErrorCode weir_petsc_shared_memtype_(MPI_Comm comm, const void *array, PetscMemType *memtype)
{
    weir_pointer_attributes found;
    PetscFunctionBegin;
    found.struct_size = sizeof found;
    PetscCall(weir_petsc_check(weir_pointer_info(array, &found)));
    int bounds[2] = {(int)found.memtype, array ? -(int)found.memtype : INT_MIN};
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bounds, 2, MPI_INT, MPI_MAX, comm));
    PetscCheck(bounds[1] == INT_MIN || bounds[1] == -bounds[0], comm, PETSC_ERR_ARG_NOTSAMETYPE,
               "The ranks' arrays lie in different types of memory");
    *memtype = (PetscMemType)bounds[0];
    PetscFunctionReturn(PETSC_SUCCESS);
}

/** Makes a vector over `n` values that stay the caller's, such as an acquired side of a buffer. Collective.
 *
 * It is a CUDA or HIP vector over device and managed memory, and otherwise a standard one. `N` may be PETSC_DETERMINE.
 * Streams: the values must be ready for PETSc's stream, which is the default stream unless you have changed it. */
static inline PetscErrorCode weir_petsc_vec_wrap(MPI_Comm comm, PetscInt n, PetscInt N, PetscScalar *array, Vec *vec)
{
    PetscMemType memtype = PETSC_MEMTYPE_HOST;
    PetscMPIInt ranks;
    PetscFunctionBegin;
    PetscCheck(n >= 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "The array's length must be given");
    PetscCheck(array || n == 0, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The array is NULL");
    PetscCall(weir_petsc_shared_memtype_(comm, array, &memtype));
    PetscCallMPI(MPI_Comm_size(comm, &ranks));
    PetscCheck(ranks > 1 || N == PETSC_DETERMINE || N == n, comm, PETSC_ERR_ARG_SIZ,
               "On one rank, the local and global sizes must be the same");
    switch (memtype) {
    case PETSC_MEMTYPE_HOST:
        PetscCall(ranks > 1 ? VecCreateMPIWithArray(comm, 1, n, N, array, vec)
                            : VecCreateSeqWithArray(comm, 1, n, array, vec));
        break;
    case PETSC_MEMTYPE_CUDA:
        PetscCall(ranks > 1 ? VecCreateMPICUDAWithArray(comm, 1, n, N, array, vec)
                            : VecCreateSeqCUDAWithArray(comm, 1, n, array, vec));
        break;
    case PETSC_MEMTYPE_HIP:
        PetscCall(ranks > 1 ? VecCreateMPIHIPWithArray(comm, 1, n, N, array, vec)
                            : VecCreateSeqHIPWithArray(comm, 1, n, array, vec));
        break;
    default:
        SETERRQ(comm, PETSC_ERR_SUP, "Vectors over weir's memory can be host, CUDA or HIP vectors only");
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

/** Destroys a vector from weir_petsc_vec_wrap, once its values are in the array and PETSc's work on them is done.
 *
 * VecDestroy would lose what PETSc last wrote to a device vector on the host, as VecSetValues does. */
static inline PetscErrorCode weir_petsc_vec_unwrap(Vec *vec)
{
    const PetscScalar *array;
    PetscMemType memtype;
    PetscFunctionBegin;
    if (!*vec)
        PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(VecBindToCPU(*vec, PETSC_FALSE));
    PetscCall(VecGetArrayReadAndMemType(*vec, &array, &memtype));
    PetscCall(VecRestoreArrayReadAndMemType(*vec, &array));
    if (PetscMemTypeDevice(memtype)) {
        PetscDeviceContext context;
        PetscCall(PetscDeviceContextGetCurrentContext(&context));
        PetscCall(PetscDeviceContextSynchronize(context));
    }
    PetscCall(VecDestroy(vec));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* A container passes its pointer before 3.23 and that pointer's address since, which is untyped from 3.25. */
#if PETSC_VERSION_GE(3, 23, 0) && PETSC_VERSION_LT(3, 25, 0)
static inline PetscErrorCode weir_petsc_free_(void **context)
#else
static inline PetscErrorCode weir_petsc_free_(void *context)
#endif
{
    return weir_petsc_check(weir_free(PETSC_VERSION_LT(3, 23, 0) ? (void *)context : *(void **)context));
}

/* Makes the vector, and gives it a reference to `owner`, which frees the block when the last reference goes. */
static inline PetscErrorCode weir_petsc_vec_over_block_(MPI_Comm comm, PetscInt n, PetscInt N, weir_kind kind,
                                                        PetscContainer owner, Vec *vec)
{
    void *block;
    PetscFunctionBegin;
    PetscCall(weir_petsc_check(weir_calloc(&block, (size_t)PetscMax(n, 1), sizeof(PetscScalar), kind)));
    PetscCall(PetscContainerSetPointer(owner, block));
#if PETSC_VERSION_LT(3, 23, 0)
    PetscCall(PetscContainerSetUserDestroy(owner, weir_petsc_free_));
#else
    PetscCall(PetscContainerSetCtxDestroy(owner, weir_petsc_free_));
#endif
    PetscCall(weir_petsc_vec_wrap(comm, n, N, (PetscScalar *)block, vec));
    PetscCall(PetscObjectCompose((PetscObject)*vec, "weir_block", (PetscObject)owner));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/** Makes a vector of zeros in a block of weir's. The sizes are as for VecSetSizes. Collective.
 *
 * VecDuplicate gives PETSc's own memory. The block is freed once the vector and its duplicates are destroyed.
 * Streams: the free is weir_free, so work on any stream may still be queued then. */
static inline PetscErrorCode weir_petsc_vec_create(MPI_Comm comm, PetscInt n, PetscInt N, weir_kind kind, Vec *vec)
{
    PetscContainer owner;
    PetscFunctionBegin;
    PetscCall(PetscSplitOwnership(comm, &n, &N));
    if (kind != WEIR_HOST) {
        /* PETSc picks each rank's device only when it first needs one, and the block must lie there. */
        PetscDeviceContext context;
        PetscCall(PetscDeviceContextGetCurrentContext(&context));
    }
    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &owner));
    PetscErrorCode code = weir_petsc_vec_over_block_(comm, n, N, kind, owner, vec);
    PetscCall(PetscContainerDestroy(&owner));
    PetscCall(code);
    PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
