/* fault.h: fails one call of the driver or of the host's allocator, or all from that one on. One thread only.
 *
 * A fault strikes only between fault_arm and fault_disarm, so the test's own calls never meet it. */
#pragma once

#include "test/support/gpu.h"

typedef enum {
    FAULT_DRIVER_ERROR,
    FAULT_DRIVER_REFUSAL, /* The driver has no memory to give. */
    FAULT_HOST_MEMORY
} fault_kind;

/* The "unknown error" of both vendors. */
#define FAULT_VENDOR_CODE 999

typedef struct {
    fault_kind kind;
    bool lasts;
    uint64_t chances_to_skip;
} fault;

/* ---- fault.c ---- */

void fault_plan(fault planned);
void fault_lift(void);
void fault_arm(void);

/* Whether it struck since it was armed. */
bool fault_disarm(void);

fault fault_planned(void);
bool fault_has_struck(void);

/* For the kinds that the stand-in does not inject: whether this call must fail. */
bool fault_strikes(fault_kind kind);

/* ---- turns.c ---- */

/* As gpu_finish's own check, but it names the fault. */
void check_no_violation(void);

typedef struct {
    void (*run)(fault planned); /* Plans the fault, meets it, lifts it, and checks what is left. */
    bool needs_new_process;
} fault_trial;

/* Runs the trial with each fault that it can meet. WEIR_TEST_STEPS makes that a sample. */
void fail_each_call_in_turn(fault_trial trial);

/* ---- host_memory.c and driver_resources.c ---- */

typedef struct {
    size_t blocks;
    size_t mapped_bytes;
} host_holdings;

host_holdings host_memory_held(void);

typedef enum {
    DRIVER_ALLOCATIONS,
    DRIVER_EVENTS,
    DRIVER_STREAMS,
    DRIVER_PAGES,
    DRIVER_RANGES,
    DRIVER_RESOURCES
} driver_resource;

/* How many weir has lost since the last call, beyond those that the driver would not take back and weir could not keep.
 * weir must hold none. */
long driver_resources_leaked(driver_resource resource);

/* As it stops, weir may abandon what the driver will not take back. Otherwise it must keep it. */
void driver_resources_begin_call(bool stops_weir);

/* Counts all that weir has as abandoned. */
void driver_resources_write_off_allocations(void);
size_t driver_resources_abandoned_allocations(void);
