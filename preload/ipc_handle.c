/* A driver's handle is mostly zeros, and leaving those out makes the room without knowing what any byte means.
 *
 * Layout: the mark, the offset, the size, one bit for each byte of the driver's handle that is not zero, and those
 * bytes. To a driver the result is no handle at all, so a peer without the preload fails to open it. */
#include "preload/ipc_handle.h"

#include <string.h>

/* The last byte is the version of the layout. */
static const unsigned char MARK[] = {'w', 'e', 'i', 'r', 1};

enum {
    NUMBER_BYTES = 6,
    OFFSET_AT = sizeof MARK,
    SIZE_AT = OFFSET_AT + NUMBER_BYTES,
    MASK_AT = SIZE_AT + NUMBER_BYTES,
    REST_AT = MASK_AT + sizeof(uint64_t),
    HANDLE_BYTES = sizeof(preload_ipc_handle)
};

static void put_number(unsigned char *at, size_t length, uint64_t number)
{
    for (size_t index = 0; index < length; index++)
        at[index] = (unsigned char)(number >> (8 * index));
}

static uint64_t get_number(const unsigned char *at, size_t length)
{
    uint64_t number = 0;
    while (length-- > 0)
        number = number << 8 | at[length];
    return number;
}

bool preload_ipc_pack(const preload_ipc_block *block, preload_ipc_handle *handle)
{
    preload_ipc_handle packed = {0};
    uint64_t mask = 0;
    size_t length = REST_AT;
    for (size_t index = 0; index < HANDLE_BYTES; index++) {
        if (block->segment.bytes[index] == 0)
            continue;
        if (length == HANDLE_BYTES)
            return false;
        mask |= UINT64_C(1) << index;
        packed.bytes[length++] = block->segment.bytes[index];
    }
    memcpy(packed.bytes, MARK, sizeof MARK);
    put_number(packed.bytes + OFFSET_AT, NUMBER_BYTES, block->offset);
    put_number(packed.bytes + SIZE_AT, NUMBER_BYTES, block->bytes);
    put_number(packed.bytes + MASK_AT, sizeof mask, mask);
    *handle = packed;
    return true;
}

bool preload_ipc_unpack(const preload_ipc_handle *handle, preload_ipc_block *block)
{
    uint64_t mask = get_number(handle->bytes + MASK_AT, sizeof mask);
    if (memcmp(handle->bytes, MARK, sizeof MARK) != 0 || __builtin_popcountll(mask) > HANDLE_BYTES - REST_AT)
        return false;
    const unsigned char *rest = handle->bytes + REST_AT;
    for (size_t index = 0; index < HANDLE_BYTES; index++)
        block->segment.bytes[index] = (mask >> index) & 1 ? *rest++ : 0;
    block->offset = get_number(handle->bytes + OFFSET_AT, NUMBER_BYTES);
    block->bytes = get_number(handle->bytes + SIZE_AT, NUMBER_BYTES);
    return true;
}
