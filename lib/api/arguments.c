#include "lib/api/arguments.h"

#include <string.h>

weir_status weir_copy_attributes(void *to, const void *from, size_t size, size_t first_size)
{
    size_t room;
    memcpy(&room, to, sizeof room);
    if (room < first_size)
        return weir_fail(WEIR_ERR_INVALID, "struct_size is %zu; set it to the size of the struct, %zu, before the call",
                         room, size);
    memcpy((char *)to + sizeof room, (const char *)from + sizeof room, weir_min(room, size) - sizeof room);
    return WEIR_OK;
}
