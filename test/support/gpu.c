#include "test/support/gpu_vendor.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_GATES = 512,
    GATE_MICROSECONDS = 1000000
};

struct gpu_gate {
    atomic_uint opened;
    atomic_uint gave_up;
};

/* In pinned memory, so that kernels and the host share it. */
typedef struct {
    atomic_uint mismatches;
    gpu_gate gates[MAX_GATES];
} shared_flags;

const char *const gpu_kernel_names[GPU_KERNELS] = {"fill", "check", "gate", "delay"};

static bool used[GPU_MAX_DEVICES];
static shared_flags *flags;
static int flags_device;
static atomic_uint gate_count;
static void (*declare_host_access)(const void *, size_t, bool);
static const char *(*first_violation)(void);

void check_vendor(unsigned result, const char *call, const char *file, int line)
{
    if (result != 0) {
        fprintf(stderr, "%s:%d: %s failed with %u\n", file, line, call, result);
        abort();
    }
}

void gpu_load(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
}

void gpu_watch_stand_in(void *library)
{
    gpu_load(library, "fake_host_access", &declare_host_access);
    gpu_load(library, "fake_first_violation", &first_violation);
}

bool gpu_is_real(void)
{
    return first_violation == NULL;
}

void gpu_use_device(int device)
{
    vendor_use_device(device, !used[device]);
    if (!used[device])
        used[device] = true;
    if (!flags) {
        flags = memset(gpu_take_foreign(sizeof *flags, WEIR_PINNED), 0, sizeof *flags);
        flags_device = device;
        atomic_store(&gate_count, 0);
    }
}

void gpu_start(const char *conf)
{
    gpu_start_on(0, conf);
}

void gpu_start_on(int device, const char *conf)
{
    const char *backend = vendor_open();
    gpu_use_device(device);
    assert_ok(weir_option_set("backend", backend));
    assert_ok(weir_init(conf));
}

void gpu_reset_device(void)
{
    gpu_synchronize();
    cr_assert_eq(atomic_load(&flags->mismatches), 0);
    int device = vendor_reset_device();
    flags = device == flags_device ? NULL : flags;
    used[device] = false;
    gpu_use_device(device);
}

void gpu_finish(void)
{
    for (unsigned index = 0; index < atomic_load(&gate_count); index++)
        gpu_open(&flags->gates[index]);
    for (int device = 0; device < GPU_MAX_DEVICES; device++) {
        if (used[device]) {
            gpu_use_device(device);
            gpu_synchronize();
        }
    }
    assert_ok(weir_shutdown());
    const char *violation = first_violation ? first_violation() : NULL;
    cr_assert_null(violation, "%s", violation);
    cr_assert_eq(atomic_load(&flags->mismatches), 0, "a block did not hold what its owner wrote");
}

void gpu_require(gpu_ability ability)
{
    const char *lack = gpu_lack_of(ability);
    if (lack) {
        gpu_finish();
        cr_skip_test("%s", lack);
    }
}

void *gpu_registered_stream(void)
{
    void *stream = gpu_stream();
    assert_ok(weir_stream_register(stream));
    return stream;
}

void *gpu_thread_stream(void)
{
    return gpu_lack_of(GPU_THREAD_STREAMS) ? NULL : WEIR_STREAM_PER_THREAD;
}

gpu_gate *gpu_stall(void *stream)
{
    unsigned index = atomic_fetch_add(&gate_count, 1);
    if (index >= MAX_GATES)
        abort();
    vendor_launch(GPU_GATE, stream, NULL, 0, GATE_MICROSECONDS, &flags->gates[index]);
    return &flags->gates[index];
}

void gpu_open(gpu_gate *gate)
{
    atomic_store(&gate->opened, 1);
}

bool gpu_host_waited_for(const gpu_gate *gate)
{
    return atomic_load(&gate->gave_up) != 0;
}

void gpu_delay(void *stream, uint32_t amount)
{
    vendor_launch(GPU_DELAY, stream, NULL, 0, amount, NULL);
}

void gpu_fill(void *stream, void *ptr, size_t bytes, uint32_t value)
{
    vendor_launch(GPU_FILL, stream, ptr, bytes, value, NULL);
}

void gpu_expect(void *stream, const void *ptr, size_t bytes, uint32_t value)
{
    vendor_launch(GPU_CHECK, stream, ptr, bytes, value, &flags->mismatches);
}

void host_access(const void *ptr, size_t bytes, bool writes)
{
    if (declare_host_access)
        declare_host_access(ptr, bytes, writes);
}

void host_fill(void *ptr, size_t bytes, uint32_t value)
{
    host_access(ptr, bytes, true);
    for (size_t offset = 0; offset < bytes; offset += GPU_STAMP_STRIDE)
        memcpy((char *)ptr + offset, &value, sizeof value);
}

void host_expect(const void *ptr, size_t bytes, uint32_t value)
{
    host_access(ptr, bytes, false);
    for (size_t offset = 0; offset < bytes; offset += GPU_STAMP_STRIDE) {
        if (memcmp((const char *)ptr + offset, &value, sizeof value) != 0) {
            const char *violation = first_violation ? first_violation() : NULL;
            fprintf(stderr, "the block at %p does not hold %u at offset %zu; %s\n", ptr, value, offset,
                    violation ? violation : "no cause is known");
            abort();
        }
    }
}
