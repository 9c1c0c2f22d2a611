/* Stands for a libweir_sycl.so from another release. Built as libsycl.so.1, it stands for a program's SYCL runtime. */
#include <stdint.h>

const uint64_t weir_sycl_exports = 7;
