/* A library that watches the driver's frees, as MPI libraries do, and says at exit whose function it passed them to. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int cuMemFree_v2(unsigned long long address);

static void *next;
static unsigned frees;

int cuMemFree_v2(unsigned long long address)
{
    int (*call)(unsigned long long);
    next = dlsym(RTLD_NEXT, "cuMemFree_v2");
    memcpy(&call, &next, sizeof next);
    frees++;
    return call(address);
}

static __attribute__((destructor)) void report(void)
{
    Dl_info facts;
    if (dladdr(next, &facts))
        printf("watched %u frees through %s\n", frees, basename(facts.dli_fname));
}
