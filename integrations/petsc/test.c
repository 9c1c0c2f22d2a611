/* The conversions, the lifetimes and the refusals of weir/petsc.h, on any number of ranks. */
#include <weir/petsc.h>

#include "integrations/expect.h"

#define WORLD PETSC_COMM_WORLD
#define EXPECT_SUCCESS(call) EXPECT((call) == PETSC_SUCCESS)
#define EXPECT_ERROR(call, words)                                                                                      \
    do {                                                                                                               \
        EXPECT_SUCCESS(PetscPushErrorHandler(keep_message, NULL));                                                     \
        EXPECT((call) != PETSC_SUCCESS && strstr(message, words));                                                     \
        EXPECT_SUCCESS(PetscPopErrorHandler());                                                                        \
    } while (0)

static char message[1024];

static PetscErrorCode keep_message(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                   PetscErrorType type, const char *text, void *context)
{
    (void)comm, (void)line, (void)function, (void)file, (void)context;
    if (type == PETSC_ERROR_INITIAL)
        snprintf(message, sizeof message, "%s", text);
    return code;
}

static void memtypes_convert(void)
{
    const struct {
        weir_memtype ours;
        PetscMemType theirs;
    } pairs[] = {{WEIR_MEMTYPE_HOST, PETSC_MEMTYPE_HOST},
                 {WEIR_MEMTYPE_CUDA, PETSC_MEMTYPE_CUDA},
                 {WEIR_MEMTYPE_HIP, PETSC_MEMTYPE_HIP},
                 {WEIR_MEMTYPE_SYCL, PETSC_MEMTYPE_SYCL},
                 {WEIR_MEMTYPE_NVSHMEM, PETSC_MEMTYPE_NVSHMEM}};
    for (size_t i = 0; i < sizeof pairs / sizeof pairs[0]; i++) {
        weir_memtype ours = pairs[i].ours;
        PetscMemType theirs = pairs[i].theirs;
        EXPECT(weir_memtype_to_petsc(ours) == theirs && weir_memtype_from_petsc(theirs) == ours);
        EXPECT(weir_memtype_is_host(ours) == PetscMemTypeHost(theirs));
        EXPECT(weir_memtype_is_device(ours) == PetscMemTypeDevice(theirs));
        EXPECT(weir_memtype_is_cuda(ours) == PetscMemTypeCUDA(theirs));
        EXPECT(weir_memtype_is_hip(ours) == PetscMemTypeHIP(theirs));
        EXPECT(weir_memtype_is_sycl(ours) == PetscMemTypeSYCL(theirs));
        EXPECT(weir_memtype_is_nvshmem(ours) == PetscMemTypeNVSHMEM(theirs));
    }
}

static void masks_convert(void)
{
    const struct {
        weir_offload_mask ours;
        PetscOffloadMask theirs;
    } pairs[] = {{WEIR_OFFLOAD_UNALLOCATED, PETSC_OFFLOAD_UNALLOCATED},
                 {WEIR_OFFLOAD_CPU, PETSC_OFFLOAD_CPU},
                 {WEIR_OFFLOAD_GPU, PETSC_OFFLOAD_GPU},
                 {WEIR_OFFLOAD_BOTH, PETSC_OFFLOAD_BOTH},
                 {WEIR_OFFLOAD_EXTERNAL, PETSC_OFFLOAD_KOKKOS}};
    PetscOffloadMask converted;
    for (size_t i = 0; i < sizeof pairs / sizeof pairs[0]; i++) {
        EXPECT_SUCCESS(weir_mask_to_petsc(pairs[i].ours, &converted));
        EXPECT(converted == pairs[i].theirs && weir_mask_from_petsc(converted) == pairs[i].ours);
    }
    EXPECT_ERROR(weir_mask_to_petsc(WEIR_OFFLOAD_PARTIAL, &converted), "acquire one side");
}

static void a_block_lives_until_the_last_reference(weir_kind kind, const char *live_blocks)
{
    Vec vec, kept, duplicate;
    const PetscScalar *array;
    PetscMemType memtype;
    PetscScalar sum;
    EXPECT_SUCCESS(weir_petsc_vec_create(WORLD, 50, PETSC_DETERMINE, kind, &vec));
    EXPECT_SUCCESS(VecGetArrayReadAndMemType(vec, &array, &memtype));
    weir_pointer_attributes found = info_of(array);
    EXPECT(found.owner && found.kind == kind && weir_memtype_to_petsc(found.memtype) == memtype);
    EXPECT_SUCCESS(VecRestoreArrayReadAndMemType(vec, &array));

    kept = vec;
    EXPECT_SUCCESS(PetscObjectReference((PetscObject)kept));
    EXPECT_SUCCESS(VecDuplicate(vec, &duplicate));
    EXPECT_SUCCESS(VecDestroy(&duplicate));
    EXPECT_SUCCESS(VecDestroy(&vec));
    EXPECT(stat_of(live_blocks) == 1);
    EXPECT_SUCCESS(VecSum(kept, &sum));
    EXPECT(sum == 0);

    /* The next call may get this block, and must clear it. */
    EXPECT_SUCCESS(VecSet(kept, 1));
    EXPECT_SUCCESS(VecDestroy(&kept));
    EXPECT(stat_of(live_blocks) == 0);
    EXPECT_OK(weir_device_synchronize(WEIR_CURRENT_DEVICE));
}

/* Only the first rank has entries, so the others have no array. */
static void a_buffer_keeps_what_petsc_wrote(PetscMPIInt rank)
{
    PetscInt n = rank == 0 ? 10 : 0;
    weir_buffer *buffer;
    void *array;
    Vec vec;
    EXPECT_OK(weir_buffer_create((size_t)n * sizeof(PetscScalar), 0, &buffer));
    EXPECT_OK(weir_buffer_acquire(buffer, WEIR_SIDE_DEVICE, WEIR_WRITE, NULL, &array));
    EXPECT_SUCCESS(weir_petsc_vec_wrap(WORLD, n, PETSC_DETERMINE, array, &vec));
    EXPECT_SUCCESS(VecSet(vec, 2));
    EXPECT_SUCCESS(VecSetValue(vec, 3, 7, INSERT_VALUES));
    EXPECT_SUCCESS(VecAssemblyBegin(vec));
    EXPECT_SUCCESS(VecAssemblyEnd(vec));
    EXPECT_SUCCESS(weir_petsc_vec_unwrap(&vec));
    EXPECT(!vec && weir_petsc_vec_unwrap(&vec) == PETSC_SUCCESS);
    EXPECT_OK(weir_buffer_release(buffer, WEIR_SIDE_DEVICE, NULL));

    EXPECT_OK(weir_buffer_acquire(buffer, WEIR_SIDE_HOST, WEIR_READ, NULL, &array));
    for (PetscInt i = 0; i < n; i++)
        EXPECT(((PetscScalar *)array)[i] == (i == 3 ? 7 : 2));
    EXPECT_OK(weir_buffer_release(buffer, WEIR_SIDE_HOST, NULL));
    EXPECT_OK(weir_buffer_destroy(buffer));
}

static void mistakes_are_named(void)
{
    PetscScalar array[1];
    Vec vec;
    EXPECT_ERROR(weir_petsc_vec_create(PETSC_COMM_SELF, 1 << 30, 1 << 30, WEIR_DEVICE, &vec), "raise device.limit");
    EXPECT_ERROR(weir_petsc_vec_wrap(PETSC_COMM_SELF, 1, 2, array, &vec), "sizes must be the same");
    EXPECT_ERROR(weir_petsc_vec_wrap(PETSC_COMM_SELF, PETSC_DECIDE, 1, array, &vec), "length must be given");
    EXPECT_ERROR(weir_petsc_vec_wrap(PETSC_COMM_SELF, 1, 1, NULL, &vec), "is NULL");
}

/* A host vector over a GPU's memory would crash at its first use. A rank with no array must refuse too. */
static void a_cpu_build_refuses_a_gpu(PetscMPIInt rank, PetscMPIInt ranks)
{
    PetscScalar host[1];
    void *device;
    Vec vec;
    EXPECT_ERROR(weir_petsc_vec_create(WORLD, 1, PETSC_DETERMINE, WEIR_DEVICE, &vec), "with cuda support");
    EXPECT(stat_of("device.allocations") == 1 && stat_of("device.live_blocks") == 0);
    EXPECT_OK(weir_malloc(&device, sizeof host, WEIR_DEVICE));
    EXPECT_ERROR(weir_petsc_vec_wrap(WORLD, rank == 0, 1, rank == 0 ? device : NULL, &vec), "with cuda support");
    if (ranks > 1)
        EXPECT_ERROR(weir_petsc_vec_wrap(WORLD, 1, ranks, rank == 0 ? device : host, &vec), "different types");
    EXPECT_SUCCESS(PetscPrintf(WORLD, "refused memory that this build cannot reach\n"));
}

int main(int count, char **words)
{
    PetscMPIInt rank, ranks;
    EXPECT_SUCCESS(PetscInitialize(&count, &words, NULL, NULL));
    EXPECT(MPI_Comm_rank(WORLD, &rank) == MPI_SUCCESS && MPI_Comm_size(WORLD, &ranks) == MPI_SUCCESS);
    EXPECT_OK(weir_init("device.limit=64MiB"));
    if (!PetscDefined(HAVE_DEVICE) && !on_host_backend()) {
        a_cpu_build_refuses_a_gpu(rank, ranks);
    } else {
        memtypes_convert();
        masks_convert();
        for (int round = 0; round < 2; round++) {
            a_block_lives_until_the_last_reference(WEIR_HOST, "host.live_blocks");
            a_block_lives_until_the_last_reference(WEIR_PINNED, "pinned.live_blocks");
            a_block_lives_until_the_last_reference(WEIR_DEVICE, "device.live_blocks");
        }
        a_buffer_keeps_what_petsc_wrote(rank);
        mistakes_are_named();
    }
    EXPECT_SUCCESS(PetscFinalize());
}
