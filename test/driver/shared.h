/* shared.h: shorthands for tests that call the backend directly. */
#pragma once

#include "lib/stream/ancestry.h"
#include "test/support/gpu_cuda.h"

#define PAGE WEIR_DEVICE_PAGE

/* As gpu_start, and fills weir_driver, which weir leaves until it is needed. */
void start_backend(void);

char *reserve_pages(size_t count);

/* Makes `count` pages on device 0, and maps them. */
void map_new_pages(char *address, weir_page *pages, size_t count);

/* Unmaps and destroys them. */
void drop_pages(char *address, const weir_page *pages, size_t count);

/* Starts the backend, skips the test if that cannot watch graphs, and gives a new stream. */
void *start_graphs(void);

/* Points last until end_capture_with_points, which checks that the capture is valid. */
const weir_point *locate(void *stream, weir_side_of_work side);
const weir_point *point_of(void *stream);
void end_capture_with_points(void *stream);

/* Captures a fork and a join on the stream, and checks which points precede which. */
void check_order_of_points(void *stream);

/* Whether the process has any mapping at this page's address. */
bool is_mapped(void *page);

weir_allocation new_segment(size_t bytes, bool huge);
bool is_registered(void *base);

/* Starts the backend, and gives a pinned segment of huge pages. Skips the test if the machine rules those out. */
weir_allocation start_with_huge_pages(void);

/* A block of a new arena that has huge_pages=on. */
void *take_huge_pages(size_t bytes);
