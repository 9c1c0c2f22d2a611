#include "test/support/hip_kernels.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/support/gpu_vendor.h"

/* The wall clock ticks at 100 MHz on most devices. A slower one only makes the gates more patient. */
static const char source[] =
    "#define KERNEL(name) extern \"C\" __global__ void name(char *base, unsigned long bytes, unsigned value, "
    "volatile unsigned *flags)\n"
    "#define EACH_WORD for (unsigned long at = (blockIdx.x * blockDim.x + threadIdx.x) * 256ul; at < bytes; "
    "at += gridDim.x * blockDim.x * 256ul)\n"
    "#define WORD (*(volatile unsigned *)(base + at))\n"
    "#if __clang_major__ >= 16\n#define NOW wall_clock64()\n"
    "#else\n#define NOW (long long)__builtin_amdgcn_s_memrealtime()\n#endif\n"
    "#define UNTIL_DEADLINE for (long long end = NOW + value * 100ll; NOW < end;)\n"
    "KERNEL(fill) { EACH_WORD WORD = value; }\n"
    "KERNEL(check) { EACH_WORD if (WORD != value) flags[0] = flags[0] + 1; }\n"
    "KERNEL(gate) { UNTIL_DEADLINE if (flags[0]) return; flags[1] = 1; }\n"
    "KERNEL(delay) { UNTIL_DEADLINE {} }\n";

static struct {
    unsigned (*create)(void **, const char *, const char *, int, const char **, const char **);
    unsigned (*compile)(void *, int, const char **);
    unsigned (*code_size)(void *, size_t *);
    unsigned (*code)(void *, char *);
} rtc;

#define assert_rtc(call) check_vendor((call), #call, __FILE__, __LINE__)

void *hip_compile_kernels(const char *architecture)
{
    void *library = dlopen("libhiprtc.so", RTLD_NOW);
    cr_assert_not_null(library, "the kernels need ROCm's run-time compiler: %s", dlerror());
    gpu_load(library, "hiprtcCreateProgram", &rtc.create);
    gpu_load(library, "hiprtcCompileProgram", &rtc.compile);
    gpu_load(library, "hiprtcGetCodeSize", &rtc.code_size);
    gpu_load(library, "hiprtcGetCode", &rtc.code);
    char option[64];
    void *program;
    size_t bytes;
    snprintf(option, sizeof option, "--gpu-architecture=%s", architecture ? architecture : "");
    assert_rtc(rtc.create(&program, source, "kernels.hip", 0, NULL, NULL));
    assert_rtc(rtc.compile(program, architecture != NULL, (const char *[]){option}));
    assert_rtc(rtc.code_size(program, &bytes));
    char *code = malloc(bytes);
    assert_rtc(rtc.code(program, code));
    return code;
}
