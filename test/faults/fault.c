#include "test/faults/fault.h"

#include <limits.h>

#include "test/fake/fake.h"

static fault plan;
static bool pending;
static bool armed;
static bool struck;
static bool struck_since_armed;
static uint64_t calls_when_armed;
static unsigned injected_when_armed;

void fault_plan(fault planned)
{
    plan = planned;
    pending = true;
    struck = false;
}

void fault_lift(void)
{
    pending = false;
}

void fault_arm(void)
{
    armed = pending;
    struck_since_armed = false;
    if (!armed || plan.kind != FAULT_DRIVER_ERROR)
        return;
    calls_when_armed = fake_call_count(NULL);
    injected_when_armed = fake_failures_injected();
    fake_fail(NULL, (unsigned)plan.chances_to_skip + 1, plan.lasts ? UINT_MAX : 1, FAULT_VENDOR_CODE);
}

static void note_strike(void)
{
    struck = struck_since_armed = true;
    plan.chances_to_skip = 0;
    pending = plan.lasts;
}

bool fault_disarm(void)
{
    if (armed && plan.kind == FAULT_DRIVER_ERROR) {
        fake_fail(NULL, 0, 0, 0);
        if (fake_failures_injected() > injected_when_armed)
            note_strike();
        else
            plan.chances_to_skip -= fake_call_count(NULL) - calls_when_armed;
    }
    armed = false;
    return struck_since_armed;
}

fault fault_planned(void)
{
    return plan;
}

bool fault_has_struck(void)
{
    return struck;
}

bool fault_strikes(fault_kind kind)
{
    if (!armed || !pending || kind != plan.kind || plan.chances_to_skip-- > 0)
        return false;
    note_strike();
    return true;
}
