#include "test/faults/program.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/status.h"
#include "test/fake/fake.h"

enum {
    STALL_CALLS = 100000
};

void *registered;
void *unregistered;
void *on_other_device;

static episode current;
static bool faults_are_over;
static bool is_registered;

void before_call(void)
{
    weir_set_error("%s", "");
    driver_resources_begin_call(false);
    fault_arm();
}

static bool says(const char *words)
{
    return strstr(weir_last_error(), words) != NULL;
}

static bool blames_the_fault(weir_status status)
{
    if (fault_planned().kind == FAULT_DRIVER_ERROR)
        return status == WEIR_ERR_BACKEND && says(" failed with ") && says("(999)");
    if (fault_planned().kind == FAULT_DRIVER_REFUSAL)
        return status == WEIR_ERR_NO_MEMORY && says("cannot allocate");
    return (status == WEIR_ERR_NO_MEMORY && (says("the host has no memory") || says("make room on the host"))) ||
           (status == WEIR_ERR_STATE && says("cannot start the thread"));
}

/* Blocks that could not be freed earlier are in the way. */
static bool blames_a_full_arena(weir_status status)
{
    return status == WEIR_ERR_NO_MEMORY ? says("or raise") || says("is not free")
                                        : status == WEIR_ERR_STATE && says("cannot be lowered");
}

bool after_call(weir_status status, const char *call, const char *file, int line)
{
    static bool was_struck_before;
    bool struck = fault_disarm();
    bool in_aftermath = !faults_are_over && was_struck_before && fault_has_struck();
    was_struck_before = fault_has_struck();
    /* On HIP, the call that restores the current device can be the one that fails. */
    if (struck && gpu_memtype() == WEIR_MEMTYPE_HIP)
        gpu_use_device(0);
    assert_that(gpu_current_device() == 0);
    if (status != WEIR_OK && !(struck && blames_the_fault(status)) && !(in_aftermath && blames_a_full_arena(status)))
        check_status(status, WEIR_OK, "", call, file, line);
    return status == WEIR_OK;
}

void stall(void *stream)
{
    gpu_delay(stream, STALL_CALLS);
}

static void start(void)
{
    char conf[256];
    snprintf(conf, sizeof conf, "backend=%s,%s,%s,%s", gpu_memtype() == WEIR_MEMTYPE_HIP ? "hip" : "cuda",
             current.maps_pages ? "device.growth=vmm" : "", current.pins_huge_pages ? "pinned.huge_pages=on" : "",
             current.conf);
    is_registered = TRY(weir_init(conf)) && TRY(weir_stream_register(registered));
}

void restart(void)
{
    before_call();
    driver_resources_begin_call(true);
    assert_that(after_call(weir_shutdown(), "weir_shutdown()", __FILE__, __LINE__));
    /* A driver that cannot be waited for keeps the memory, since work may be using it. */
    if (!faults_are_over && fault_has_struck() && fault_planned().lasts && fault_planned().kind == FAULT_DRIVER_ERROR)
        driver_resources_write_off_allocations();
    memset(blocks, 0, sizeof blocks);
    memset(buffers, 0, sizeof buffers);
    start();
}

static void release_everything(void)
{
    check_and_destroy_buffers();
    check_and_release_blocks();
    if (current.tidy)
        current.tidy();
    assert_ok(weir_trim());
    for (weir_kind kind = WEIR_HOST; kind <= WEIR_PINNED; kind++)
        assert_that(kind_stat(kind, "held_bytes") == 0 && kind_stat(kind, "live_blocks") == 0);
}

/* Pinned pages that the driver still has must stay mapped, each with its record. An episode that needs a process of its
 * own leaves records that last as long as that. */
static void check_for_leaks(host_holdings before, size_t abandoned)
{
    for (driver_resource resource = 0; resource < DRIVER_RESOURCES; resource++)
        assert_that(driver_resources_leaked(resource) == 0);
    assert_that(host_memory_held().blocks <= before.blocks + abandoned || current.needs_new_process);
    assert_that(host_memory_held().mapped_bytes == before.mapped_bytes || abandoned > 0);
}

static void run(fault planned)
{
    size_t abandoned_before = driver_resources_abandoned_allocations();
    host_holdings before = host_memory_held();
    faults_are_over = false;
    start();
    fault_plan(planned);
    current.play();
    fault_lift();
    faults_are_over = true;
    release_everything();
    if (!is_registered)
        restart();
    current.play();
    release_everything();
    check_no_violation();
    gpu_finish();
    gpu_use_device(0);
    check_for_leaks(before, driver_resources_abandoned_allocations() - abandoned_before);
}

void play_with_each_fault(episode chosen)
{
    current = chosen;
    fake_gpu.devices = 2;
    fake_gpu.touched_bytes = (size_t)PARTS * PART_BYTES;
    gpu_start_on(1, NULL);
    on_other_device = gpu_stream();
    gpu_use_device(0);
    registered = gpu_stream();
    unregistered = gpu_stream();
    assert_ok(weir_shutdown());
    if (chosen.maps_pages && gpu_memtype() == WEIR_MEMTYPE_HIP)
        cr_skip_test("the HIP backend has no growth=vmm");
    if (chosen.captures && gpu_lack_of(GPU_GRAPH_LIFETIME))
        cr_skip_test("%s", gpu_lack_of(GPU_GRAPH_LIFETIME));
    fail_each_call_in_turn((fault_trial){run, chosen.needs_new_process});
}
