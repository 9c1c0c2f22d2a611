#include <string.h>

#include "preload/ipc_handle.h"
#include "test/support/checks.h"

Test(ipc_handle, comes_back_whole_or_is_refused)
{
    uint64_t state = 1;
    for (unsigned round = 0; round < 10000; round++) {
        preload_ipc_block block = {.offset = random_below(&state, UINT64_C(1) << 48),
                                   .bytes = random_below(&state, UINT64_C(1) << 48)};
        unsigned used = round % 65;
        for (unsigned placed = 0; placed < used;) {
            unsigned char *byte = &block.segment.bytes[random_below(&state, 64)];
            placed += *byte == 0;
            *byte = (unsigned char)(1 + random_below(&state, 255));
        }
        preload_ipc_handle handle;
        preload_ipc_block back;
        cr_assert_not(preload_ipc_unpack(&block.segment, &back));
        cr_assert_eq(preload_ipc_pack(&block, &handle), used <= 39);
        if (used <= 39)
            cr_assert(preload_ipc_unpack(&handle, &back) && memcmp(&back, &block, sizeof block) == 0);
    }
}

Test(ipc_handle, a_mask_that_promises_too_much_is_not_followed)
{
    preload_ipc_handle handle;
    preload_ipc_block block = {0};
    cr_assert(preload_ipc_pack(&block, &handle));
    memset(handle.bytes + 5, 0xFF, sizeof handle - 5);
    cr_assert_not(preload_ipc_unpack(&handle, &block));
}
