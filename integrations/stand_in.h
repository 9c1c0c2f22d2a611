/* stand_in.h: stalled streams, for the adapters' tests that link the stand-in driver.
 * With FAKE_CUDA_SPEAKS set, it aborts them at any two accesses that are not ordered. */
#pragma once

#include "integrations/expect.h"

#ifdef __cplusplus
extern "C" {
#endif
#include "test/fake/fake.h"

/* cuda.h is not always at hand, and the handles are only pointers. */
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *stream,
                   void **parameters, void **extra);
#ifdef __cplusplus
}
#endif

/* A whole segment, so that a request gets either the block that was freed or a new segment. */
enum {
    WHOLE = 4 << 20
};

typedef struct {
    unsigned opened, host_waited;
} gate;

/* Holds the stream's later work back until the host waits for it. The gate must last until then. */
static inline void stall(void *stream, gate *closed)
{
    void *kernel = NULL, *address = NULL;
    size_t bytes = 0;
    unsigned value = 0;
    void *parameters[] = {&address, &bytes, &value, &closed};
    closed->opened = closed->host_waited = 0;
    EXPECT(cuModuleGetFunction(&kernel, NULL, "gate") == 0);
    EXPECT(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL) == 0);
}

static inline void write_on(void *stream, void *block)
{
    EXPECT_OK(weir_memset_async(block, 1, WHOLE, stream));
}

static inline void *new_stream(void)
{
    void *stream = NULL;
    EXPECT_OK(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    return stream;
}

/* Ends the stalls, checks that nothing raced, and leaves the arenas empty. */
static inline void settle(void)
{
    EXPECT_OK(weir_device_synchronize(WEIR_CURRENT_DEVICE));
    EXPECT_OK(weir_trim());
    EXPECT(fake_first_violation() == NULL);
}
