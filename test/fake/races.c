/* races.c: remembers the accesses that the host does not know to be done, and reports conflicts with them. */
#include <stdlib.h>

#include "test/fake/model.h"

typedef struct access {
    uintptr_t start;
    uintptr_t end;
    bool writes;
    int queue;
    uint32_t tick;
    struct access *next;
} access;

model_clock model_host_clock;
static access *accesses;

/* Reports the conflict, if there is one. */
static bool is_ordered_after(const access *earlier, model_span span, bool writes, int queue, const model_clock *clock)
{
    if (earlier->tick <= model_host_clock.ticks[earlier->queue] || earlier->tick <= clock->ticks[earlier->queue])
        return true;
    if ((writes || earlier->writes) && earlier->start < span.base + span.bytes && span.base < earlier->end)
        model_report("race: a %s of %zu bytes at %p by queue %d (-1 is the host) is not ordered after a %s of %p "
                     "by queue %d",
                     writes ? "write" : "read", span.bytes, (void *)span.base, queue,
                     earlier->writes ? "write" : "read", (void *)earlier->start, earlier->queue);
    return false;
}

void model_check_access(model_span span, bool writes, int queue, const model_clock *clock)
{
    for (const access *earlier = accesses; earlier; earlier = earlier->next)
        is_ordered_after(earlier, span, writes, queue, clock);
}

void model_access(uintptr_t address, size_t bytes, bool writes, int queue, const model_clock *clock)
{
    model_span span = {address, bytes};
    uintptr_t end = address + bytes;
    model_check_aliases(span, writes, queue, clock);
    for (access **link = &accesses; *link;) {
        access *earlier = *link;
        bool finished = earlier->tick <= model_host_clock.ticks[earlier->queue];
        bool ordered = is_ordered_after(earlier, span, writes, queue, clock);
        /* Whatever would conflict with the earlier access conflicts with this one too. */
        bool superseded = ordered && writes && address <= earlier->start && earlier->end <= end;
        if (finished || superseded) {
            *link = earlier->next;
            free(earlier);
        } else {
            link = &earlier->next;
        }
    }
    if (queue < 0)
        return;
    access *entry = model_new(sizeof *entry);
    *entry = (access){address, end, writes, queue, clock->ticks[queue], accesses};
    accesses = entry;
}

void model_forget_accesses(uintptr_t address, size_t bytes)
{
    for (access **link = &accesses, *each; (each = *link);) {
        if (each->start - address < bytes) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
}

void fake_host_access(const void *ptr, size_t bytes, bool writes)
{
    model_lock();
    model_access((uintptr_t)ptr, bytes, writes, -1, &model_host_clock);
    model_unlock();
}
