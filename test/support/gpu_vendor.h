/* gpu_vendor.h: what a vendor's side of gpu.h defines, beyond the functions of gpu.h that gpu.c leaves out.
 *
 * A function for an ability that the vendor lacks is never called, but must still be defined. */
#pragma once

#include "test/support/gpu.h"

enum {
    GPU_MAX_DEVICES = 8,
    GPU_STAMP_STRIDE = 256
};

/* Each kernel takes a range, a 32-bit value, and 32-bit flags in pinned memory. */
typedef enum {
    GPU_FILL,  /* Writes `value` to one word in every GPU_STAMP_STRIDE bytes, enough to show any overlap of blocks. */
    GPU_CHECK, /* Adds to flags[0] the number of those words that differ from `value`. */
    GPU_GATE,  /* Spins until flags[0] is set. After `value` microseconds it gives up, and sets flags[1]. */
    GPU_DELAY, /* Spins for `value` microseconds. */
    GPU_KERNELS
} gpu_kernel;

/* Opens the vendor's library, and gives the value of weir's option `backend`. */
const char *vendor_open(void);

/* Makes the device current. With `fresh`, this is its first use since the start or a reset. */
void vendor_use_device(int device, bool fresh);

/* Resets the current device, and gives its number. */
int vendor_reset_device(void);

void vendor_launch(gpu_kernel kernel, void *stream, const void *ptr, size_t bytes, uint32_t value, void *flags);

/* gpu.c defines the rest. */

extern const char *const gpu_kernel_names[GPU_KERNELS];

/* Stores the library's function, or NULL, in the function pointer at `function`. */
void gpu_load(void *library, const char *name, void *function);

/* If the library is a stand-in, gpu_finish checks its reports. */
void gpu_watch_stand_in(void *library);
