/* Criterion places its shared arena with rand_r, mostly where TSan allows no mapping. This keeps it in a safe range,
 * so tests must not use rand_r for their data. */
#include <stdlib.h>

#ifdef __SANITIZE_THREAD__
int rand_r(unsigned *seed)
{
    *seed += 1;
    return 0x350000 + (int)(*seed & 0x3FFF);
}
#endif
