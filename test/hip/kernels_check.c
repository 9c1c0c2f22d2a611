/* The GPU suite's kernels compile with ROCm's own compiler, which needs no device. */
#include <elf.h>
#include <stdlib.h>

#include "test/support/checks.h"
#include "test/support/hip_kernels.h"

Test(kernels, they_compile_for_a_server_and_a_desktop_gpu)
{
    const char *architectures[] = {"gfx90a", "gfx1100"};
    for (size_t index = 0; index < COUNT_OF(architectures); index++) {
        Elf64_Ehdr *code = hip_compile_kernels(architectures[index]);
        cr_assert_eq(code->e_machine, EM_AMDGPU);
        free(code);
    }
}
