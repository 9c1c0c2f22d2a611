/* Sends a block to the device, clears its second half and fetches it, with the calls that DBCSR makes. */
#include <stdio.h>

#include <weir/dbcsr.h>
#include <weir/stream.h>

enum {
    COUNT = 1000,
    ROUNDS = 3
};

static bool round_trip(void *stream)
{
    const size_t bytes = COUNT * sizeof(double);
    void *host, *device;
    if (c_dbcsr_acc_host_mem_allocate(&host, bytes, &stream) || c_dbcsr_acc_dev_mem_allocate(&device, bytes))
        return false;
    double *values = host;
    for (int i = 0; i < COUNT; i++)
        values[i] = i + 1;

    bool right = !c_dbcsr_acc_memcpy_h2d(host, device, bytes, &stream) &&
                 !c_dbcsr_acc_memset_zero(device, bytes / 2, bytes / 2, &stream) &&
                 !c_dbcsr_acc_memcpy_d2h(device, host, bytes, &stream);
    WEIR_CHECK_OR_ABORT(weir_stream_synchronize(stream));
    for (int i = 0; i < COUNT; i++)
        right = right && values[i] == (i < COUNT / 2 ? i + 1 : 0);
    return !c_dbcsr_acc_dev_mem_deallocate(device) && !c_dbcsr_acc_host_mem_deallocate(host, &stream) && right;
}

int main(void)
{
    void *stream;
    uint64_t frees, segments;
    bool right = true;
    WEIR_CHECK_OR_ABORT(weir_stream_create(WEIR_STREAM_NONBLOCKING, WEIR_CURRENT_DEVICE, &stream));
    for (int round = 0; round < ROUNDS; round++)
        right = round_trip(stream) && right;
    WEIR_CHECK_OR_ABORT(weir_stat("device.frees", &frees));
    WEIR_CHECK_OR_ABORT(weir_stat("device.driver_allocations", &segments));
    printf("%s values; %d blocks from %d driver allocation\n", right ? "right" : "WRONG", (int)frees, (int)segments);
    WEIR_CHECK_OR_ABORT(weir_shutdown());
    return right && frees == ROUNDS && segments == 1 ? 0 : 1;
}
