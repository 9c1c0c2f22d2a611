/* Finding the runtime. Whatever ROCm this machine has is hidden, and ROCM_PATH names a folder of the test's own. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/support/checks.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__real_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags);

void *__wrap_dlopen(const char *name, int flags)
{
    char hidden[PATH_MAX];
    bool hides = name && strstr(name, "libamdhip64") == name;
    snprintf(hidden, sizeof hidden, "%s:hidden", hides ? name : "");
    return __real_dlopen(hides ? hidden : name, flags);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* `file`, if there is one, becomes the folder's runtime. */
static void install(const char *file)
{
    char path[PATH_MAX];
    char target[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/rocm%d", getenv("TEST_TMPDIR"), getpid());
    cr_assert(mkdir(path, 0700) == 0 && setenv("ROCM_PATH", path, 1) == 0);
    snprintf(path + length, sizeof path - (size_t)length, "/lib");
    cr_assert_eq(mkdir(path, 0700), 0);
    snprintf(path + length, sizeof path - (size_t)length, "/lib/libamdhip64.so.6");
    cr_assert(!file || (realpath(file, target) && symlink(target, path) == 0));
}

Test(loader, a_missing_runtime_is_named_with_where_it_was_sought)
{
    install(NULL);
    assert_fails(weir_init("backend=hip,init=eager"), WEIR_ERR_BACKEND, "found no libamdhip64.so.7, .6 or .5");
    assert_fails(weir_init("backend=hip,init=eager"), WEIR_ERR_BACKEND, "/lib; install ROCm, set ROCM_PATH");
}

Test(loader, a_file_that_does_not_load_is_named)
{
    install("lib/backend/hip_calls.def");
    assert_fails(weir_init("backend=hip,init=eager"), WEIR_ERR_BACKEND, "cannot load libamdhip64.so.6 (");
}

Test(loader, a_library_that_lacks_a_function_is_named)
{
    install("test/fake/libcuda.so.1");
    assert_fails(weir_init("backend=hip,init=eager"), WEIR_ERR_BACKEND, "libamdhip64.so has no hipGetErrorName");
}

Test(loader, rocms_folder_is_searched)
{
    install("test/fake/hip/libamdhip64.so");
    assert_ok(weir_init("backend=hip"));
    assert_backend("hip");
}

Test(loader, auto_loads_nothing_on_a_machine_with_no_amd_driver)
{
    const char *name;
    if (access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0)
        cr_skip_test("this machine has a kernel driver that ROCm could use");
    install("test/fake/hip/libamdhip64.so");
    assert_ok(weir_backend_name(&name));
    cr_assert_str_neq(name, "hip");
    assert_ok(weir_shutdown());
}
