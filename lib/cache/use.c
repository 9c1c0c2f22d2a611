#include "lib/cache/use.h"

#include <stdlib.h>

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

weir_moment weir_use_remove(weir_use **link)
{
    weir_use *use = *link;
    weir_moment moment = use->moment;
    *link = use->next;
    free(use->point);
    weir_pool_give(&use_pool, use);
    return moment;
}

void weir_uses_prune(weir_block *block)
{
    for (weir_use **link = &block->uses; *link;) {
        if (weir_moment_passed((*link)->moment))
            weir_use_remove(link);
        else
            link = &(*link)->next;
    }
}

void weir_uses_drop(weir_block *block)
{
    while (block->uses)
        weir_use_remove(&block->uses);
}

void weir_use_pool_clear(void)
{
    weir_pool_clear(&use_pool);
}
