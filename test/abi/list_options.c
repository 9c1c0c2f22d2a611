/* list_options.c: prints the line of names.txt for each option. */
#include <stdio.h>

#include "weir/weir.h"

int main(void)
{
    for (size_t index = 0; weir_option_name(index); index++)
        printf("option %s\n", weir_option_name(index));
    return 0;
}
