#include "lib/base/sort.h"

#include "lib/base/common.h"

static void swap(char *a, char *b, size_t size)
{
    for (size_t index = 0; index < size; index++) {
        char held = a[index];
        a[index] = b[index];
        b[index] = held;
    }
}

/* A Shell sort. */
void weir_sort(void *rows, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    for (size_t gap = count; gap > 1;) {
        gap = weir_max(gap * 4 / 9, 1);
        for (size_t next = gap; next < count; next++) {
            for (size_t at = next; at >= gap; at -= gap) {
                char *high = (char *)rows + at * size;
                if (compare(high - gap * size, high) <= 0)
                    break;
                swap(high - gap * size, high, size);
            }
        }
    }
}
