/* fuzzer.c: libFuzzer's entry point, for the target that FUZZ_TARGET names. */
#include <stdint.h>
#include <stdlib.h>

#include "test/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    const char *target = getenv("FUZZ_TARGET");
    fuzz_require(target != NULL, "FUZZ_TARGET is not set; run tools/fuzz.sh");
    fuzz(target, bytes, count);
    return 0;
}
