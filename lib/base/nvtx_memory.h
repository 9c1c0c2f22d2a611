/* nvtx_memory.h: shows compute-sanitizer the blocks within a segment of device memory, through NVTX's extension.
 *
 * Once a heap is registered, only its regions may be touched. Call these only where a driver call is allowed. */
#pragma once

#include "lib/base/common.h"

/* Written only while weir starts. The functions below need it to be true. */
extern WEIR_HIDDEN bool weir_nvtx_memory_attached;

/* `tool` is a library that has accepted NVTX itself. */
void weir_nvtx_memory_attach(void *tool);

/* A heap outlasts cuMemFreeAsync and a reset, and would forbid the next memory at its address. Ending it
 * needs no context. */
void *weir_nvtx_heap_register(const void *base, size_t bytes);
void weir_nvtx_heap_unregister(void *heap);

/* Drops all its regions. */
void weir_nvtx_heap_reset(void *heap);

void weir_nvtx_region_register(void *heap, const void *ptr, size_t bytes);
void weir_nvtx_region_resize(const void *ptr, size_t bytes);
void weir_nvtx_region_unregister(const void *ptr);
