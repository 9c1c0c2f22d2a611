/* advice.c: keeps the calls on a range of managed memory within its block, and notes advice for the free to withdraw.
 */
#include "preload/handlers.h"
#include "preload/notes.h"
#include "preload/whereabouts.h"

/* The length follows the address. A program that takes a block from weir itself may name more, up to the segment. */
static int forward_within_block(const preload_call *call, size_t word, preload_whereabouts *where)
{
    *where = preload_whereabouts_of(call, word);
    size_t offset = call->words[word] - (uintptr_t)where->block.start;
    bool beyond = where->standing == PRELOAD_IN_BLOCK &&
                  (offset > where->block.bytes || call->words[word + 1] > where->block.bytes - offset) &&
                  preload_note_read(where->block.start).bounded;
    if (beyond || where->standing == PRELOAD_FREED)
        return preload_vendor_of(call)->fail(PRELOAD_INVALID_VALUE);
    return preload_forward(call);
}

static void mark_advised(preload_note *note)
{
    note->advised = true;
}

int preload_advise(const preload_call *call)
{
    preload_whereabouts where;
    int result = forward_within_block(call, 0, &where);
    if (result == PRELOAD_SUCCESS && where.standing == PRELOAD_IN_BLOCK && where.segment.kind == WEIR_MANAGED)
        preload_note_update(where.block, where.segment.device, mark_advised);
    return result;
}

int preload_prefetch(const preload_call *call)
{
    preload_whereabouts where;
    return forward_within_block(call, 0, &where);
}

int preload_range_attribute(const preload_call *call)
{
    preload_whereabouts where;
    return forward_within_block(call, 3, &where);
}

int preload_range_attributes(const preload_call *call)
{
    preload_whereabouts where;
    return forward_within_block(call, 4, &where);
}

/* The driver would attach the whole segment. Managed memory is pooled only on devices with concurrent access, where an
 * attachment allows and forbids nothing. */
int preload_attach_managed(const preload_call *call)
{
    preload_whereabouts where = preload_whereabouts_of(call, 1);
    if (!where.segment.owner || where.segment.kind != WEIR_MANAGED)
        return preload_forward(call);
    size_t bytes = call->words[2];
    unsigned flags = (unsigned)call->words[3];
    bool whole = (void *)call->words[1] == where.block.start && (bytes == 0 || bytes == where.block.bytes);
    bool allowed = flags == PRELOAD_ATTACH_GLOBAL || flags == PRELOAD_ATTACH_HOST ||
                   (flags == PRELOAD_ATTACH_SINGLE && preload_stream_of(call, 0) != PRELOAD_STREAM_LEGACY);
    return whole && allowed ? PRELOAD_SUCCESS : preload_vendor_of(call)->fail(PRELOAD_INVALID_VALUE);
}
