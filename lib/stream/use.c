#include "lib/stream/use.h"

static weir_pool use_pool = WEIR_POOL(weir_use, next);

bool weir_use_add(weir_block *block, weir_moment moment)
{
    weir_use *use = block->uses;
    while (use && use->moment.lane != moment.lane)
        use = use->next;
    if (use) {
        use->moment.epoch = weir_max(use->moment.epoch, moment.epoch);
        return true;
    }
    use = weir_pool_take(&use_pool);
    if (!use)
        return false;
    *use = (weir_use){.moment = moment, .next = block->uses};
    block->uses = use;
    return true;
}

static void unlink_use(weir_use **link)
{
    weir_use *use = *link;
    *link = use->next;
    weir_pool_give(&use_pool, use);
}

void weir_uses_prune(weir_block *block, weir_moment ordered)
{
    for (weir_use **link = &block->uses; *link;) {
        weir_moment moment = (*link)->moment;
        if (weir_moment_passed(moment) || (moment.lane == ordered.lane && moment.epoch <= ordered.epoch))
            unlink_use(link);
        else
            link = &(*link)->next;
    }
}

void weir_uses_drop(weir_block *block)
{
    while (block->uses)
        unlink_use(&block->uses);
}

void weir_use_pool_clear(void)
{
    weir_pool_clear(&use_pool);
}
