/* choices.c: the random choices, and the writing and checking of values. */
#include "test/soak/soak.h"

bool chance(worker *self, unsigned percent)
{
    return random_below(&self->random, 100) < percent;
}

/* A whole number of the kernels' words. Managed memory is slow to move on a real GPU, so it stays small. */
size_t any_size(worker *self, weir_kind kind)
{
    /* A few giants of different sizes may each keep a segment, which would call for a far looser bound. */
    bool giant = kind == WEIR_DEVICE && !this_round.bounded && chance(self, 3);
    unsigned most_log2 = kind == WEIR_MANAGED ? 20 : giant ? 26 : 22;
    return random_size(&self->random, 6, most_log2) & ~(size_t)3;
}

void use_device(worker *self, int device)
{
    if (device != self->device)
        gpu_use_device(self->device = device);
}

int any_device(worker *self)
{
    return chance(self, 25) ? this_round.devices - 1 : 0;
}

bool granted(worker *self, weir_status status)
{
    if (status == WEIR_OK)
        return true;
    assert_fails(status, this_round.plan->device_limit || this_round.plan->capacity ? WEIR_ERR_NO_MEMORY : WEIR_OK,
                 "cannot allocate");
    self->refusals++;
    return false;
}

static uint32_t new_value(worker *self)
{
    return (uint32_t)random_below(&self->random, UINT32_MAX);
}

static void lag(worker *self, void *stream)
{
    if (chance(self, 20))
        gpu_delay(stream, (uint32_t)random_below(&self->random, 200));
}

static size_t touched(size_t bytes)
{
    return bytes < this_round.touched_bytes ? bytes : this_round.touched_bytes;
}

uint32_t write_on_stream(worker *self, void *stream, void *ptr, size_t bytes)
{
    uint32_t value = new_value(self);
    lag(self, stream);
    gpu_fill(stream, ptr, bytes, value);
    return value;
}

uint32_t write_on_host(worker *self, void *ptr, size_t bytes)
{
    uint32_t value = new_value(self);
    if (touched(bytes) < bytes)
        host_access(ptr, bytes, true);
    host_fill(ptr, touched(bytes), value);
    return value;
}

void read_on_stream(worker *self, void *stream, const void *ptr, size_t bytes, uint32_t value)
{
    lag(self, stream);
    gpu_expect(stream, ptr, bytes, value);
}

void read_on_host(const void *ptr, size_t bytes, uint32_t value)
{
    if (touched(bytes) < bytes)
        host_access(ptr, bytes, false);
    host_expect(ptr, touched(bytes), value);
}
