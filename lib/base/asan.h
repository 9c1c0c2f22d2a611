/* asan.h: tells AddressSanitizer which bytes the program may touch. The symbols are weak, so one build serves all. */
#pragma once

#include "lib/base/common.h"

__attribute__((weak)) void weir_asan_poison(const volatile void *ptr,
                                            size_t bytes) __asm__("__asan_poison_memory_region");
__attribute__((weak)) void weir_asan_unpoison(const volatile void *ptr,
                                              size_t bytes) __asm__("__asan_unpoison_memory_region");

WEIR_INLINE bool weir_asan_is_present(void)
{
    return weir_asan_poison && weir_asan_unpoison;
}
