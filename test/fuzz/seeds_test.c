/* Runs each target on its seeds. A fuzzer that starts from refused inputs would not get past the refusal. */
#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>

#include "test/fuzz/targets.h"

Test(fuzz, accepts_every_seed)
{
    static char bytes[1 << 16];
    glob_t seeds;
    cr_assert_eq(glob("test/fuzz/seeds/*/*", 0, NULL, &seeds), 0);
    for (size_t index = 0; index < seeds.gl_pathc; index++) {
        char target[32];
        FILE *file = fopen(seeds.gl_pathv[index], "r");
        cr_assert(file && sscanf(seeds.gl_pathv[index], "test/fuzz/seeds/%31[^/]", target) == 1);
        cr_expect(fuzz(target, bytes, fread(bytes, 1, sizeof bytes, file)), "%s is refused", seeds.gl_pathv[index]);
        fclose(file);
    }
    globfree(&seeds);
}
