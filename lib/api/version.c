#include "weir/weir.h"

int weir_version(void)
{
    return WEIR_VERSION;
}
