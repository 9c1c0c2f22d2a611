/* weir for DBCSR: the memory functions of its CUDA and HIP layer. Linking libweir_dbcsr.so ahead of DBCSR is enough;
 * this header is for programs that call the functions themselves.
 *
 * Streams: `stream` points to a cudaStream_t or hipStream_t. With NULL, a call waits until its work is done.
 *          Both kinds of memory are freed as by weir_free, since any of DBCSR's streams may still be using them.
 * Errors:  0 is success. A failure gives its weir_status, and prints the cause, which DBCSR would not. */
#ifndef WEIR_DBCSR_H
#define WEIR_DBCSR_H

#include <weir/weir.h>

#ifdef __cplusplus
extern "C" {
#endif

WEIR_API int c_dbcsr_acc_dev_mem_allocate(void **ptr, size_t bytes);
WEIR_API int c_dbcsr_acc_dev_mem_deallocate(void *ptr);
WEIR_API int c_dbcsr_acc_dev_mem_set_ptr(void **ptr, void *base, size_t offset);
WEIR_API int c_dbcsr_acc_host_mem_allocate(void **ptr, size_t bytes, void *stream);
WEIR_API int c_dbcsr_acc_host_mem_deallocate(void *ptr, void *stream);
WEIR_API int c_dbcsr_acc_memcpy_h2d(const void *from, void *to, size_t bytes, void *stream);
WEIR_API int c_dbcsr_acc_memcpy_d2h(const void *from, void *to, size_t bytes, void *stream);
WEIR_API int c_dbcsr_acc_memcpy_d2d(const void *from, void *to, size_t bytes, void *stream);
WEIR_API int c_dbcsr_acc_memset_zero(void *base, size_t offset, size_t bytes, void *stream);

/** Memory that lies idle in the current device's default arena counts as free. */
WEIR_API int c_dbcsr_acc_dev_mem_info(size_t *free_bytes, size_t *total_bytes);

/* The library also has each function under its older name, without "c_dbcsr_". Those are not declared here, because
 * OpenACC has another acc_memcpy_d2d. */

#ifdef __cplusplus
}
#endif

#endif
