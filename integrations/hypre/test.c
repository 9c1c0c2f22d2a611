/* The hooks alone, with no solve. With an argument, it allocates past the limit, which must end the program. */
#include <weir/hypre.h>

#include "integrations/expect.h"

#define MIB ((size_t)1 << 20)

static weir_arena *new_arena(const char *name, weir_kind kind, unsigned flags)
{
    weir_arena *arena;
    EXPECT_OK(weir_arena_create(name, kind, WEIR_CURRENT_DEVICE, "limit=8MiB", flags, NULL, &arena));
    return arena;
}

int main(int count, char **words)
{
    hypre_MPI_Init(&count, &words);
    EXPECT(weir_hypre_install(NULL) != 0);
    HYPRE_Initialize();
    if (on_host_backend()) {
        EXPECT(weir_hypre_install(NULL) != 0);
        puts("refused memory that this build cannot reach");
        return 0;
    }
    EXPECT(weir_hypre_install(new_arena("pinned", WEIR_PINNED, 0)) != 0);

    EXPECT(weir_hypre_install(NULL) == 0);
    void *plain = hypre_MAlloc(2 * MIB, HYPRE_MEMORY_DEVICE);
    weir_arena *arena = new_arena("home", WEIR_DEVICE, WEIR_ARENA_HOME_STREAM);
    EXPECT(weir_hypre_install(arena) == 0);
    void *ordered = hypre_MAlloc(count > 1 ? 16 * MIB : 2 * MIB, HYPRE_MEMORY_DEVICE);
    if (count > 1)
        return 0;
    EXPECT(info_of(ordered).owner == arena && info_of(plain).owner && info_of(plain).owner != arena);

    /* Each is freed by its own arena's rule: cached for the home stream at once, or pending on the whole device. */
    hypre_Free(ordered, HYPRE_MEMORY_DEVICE);
    EXPECT(stat_of("device.pending_bytes") == 0);
    hypre_Free(plain, HYPRE_MEMORY_DEVICE);
    EXPECT(stat_of("device.pending_bytes") == 2 * MIB && stat_of("device.live_blocks") == 0);
    HYPRE_Finalize();
    hypre_MPI_Finalize();
}
