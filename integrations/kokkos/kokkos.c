/* kokkos.c: a Kokkos Tools library, which labels each block with its region and the name of its view.
 *
 * It has no callback for kernels or copies, so Kokkos adds no fence on its account. */
#include <stdint.h>

#include "weir/weir.h"

/* From Kokkos_Profiling_C_Interface.h, which has kept it since 2.0. */
typedef struct {
    char name[64];
} space_handle;

void kokkosp_push_profile_region(const char *name);
void kokkosp_pop_profile_region(void);
void kokkosp_allocate_data(space_handle space, const char *name, const void *ptr, uint64_t bytes);

/* Each push must succeed, for the sake of its pop. */
void kokkosp_push_profile_region(const char *name)
{
    weir_label_push(name && *name ? name : "(unnamed)");
}

void kokkosp_pop_profile_region(void)
{
    weir_label_pop();
}

/* Kokkos tells of a view once it has the memory. weir refuses memory that is not its own, such as a host view's. */
void kokkosp_allocate_data(space_handle space, const char *name, const void *ptr, uint64_t bytes)
{
    (void)space, (void)bytes;
    if (name && *name)
        weir_label_block(ptr, name);
}
