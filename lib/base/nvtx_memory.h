/* nvtx_memory.h: shows compute-sanitizer the blocks within a segment of device memory, through NVTX's extension.
 *
 * Once a heap is registered, only its regions may be touched. Call these only where a driver call is allowed. */
#pragma once

#include "lib/base/common.h"

/* Written only while weir starts. The functions below need it to be true. */
extern WEIR_HIDDEN bool weir_nvtx_memory_attached;

typedef void *weir_nvtx_domain_creator(const char *name);

/* `tool` is a library that has accepted NVTX itself. */
void weir_nvtx_memory_attach(void *tool, weir_nvtx_domain_creator *create);

void *weir_nvtx_heap_register(const void *base, size_t bytes);

/* Its regions go with it. */
void weir_nvtx_heap_unregister(void *heap);

void weir_nvtx_region_register(void *heap, const void *ptr, size_t bytes);
void weir_nvtx_region_resize(const void *ptr, size_t bytes);
void weir_nvtx_region_unregister(const void *ptr);
