/* A program that uses a GPU only if the process has a driver. */
#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
    puts(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") || dlsym(RTLD_DEFAULT, "hipMalloc") || !dlerror() ? "a GPU" : "no GPU");
    return 0;
}
