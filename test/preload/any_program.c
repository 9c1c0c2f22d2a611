#include "test/preload/any_program.h"

#include <dlfcn.h>
#include <string.h>

#include "test/support/gpu_vendor.h"

void program_start(const char *conf)
{
    assert_ok(weir_option_set("backend", vendor_open()));
    assert_ok(weir_init(conf));
    gpu_start(NULL);
}

bool is_pooled(const void *ptr)
{
    return weir_pointer_block(ptr, NULL, NULL) == WEIR_OK;
}

static void *vendors_library(void)
{
    return dlopen(gpu_memtype() == WEIR_MEMTYPE_HIP ? "libamdhip64.so" : "libcuda.so.1", RTLD_NOW);
}

void find_wrapped(const char *symbol, void *function)
{
    gpu_load(vendors_library(), symbol, function);
}

void find_unwrapped(const char *symbol, void *function)
{
    void *(*unwrapped_dlsym)(void *, const char *);
    gpu_load(RTLD_DEFAULT, "weir_preload_dlsym", &unwrapped_dlsym);
    cr_assert_not_null(unwrapped_dlsym, "this test needs the preload");
    void *address = unwrapped_dlsym(vendors_library(), symbol);
    memcpy(function, &address, sizeof address);
}
