/* labels.c: the exported functions that name a thread's allocations. */
#include "lib/api/arguments.h"
#include "lib/heap/live.h"
#include "lib/observe/watch.h"
#include "lib/runtime/runtime.h"
#include "lib/trace/label.h"

weir_status weir_label_push(const char *label)
{
    WEIR_REQUIRE(label);
    if (*label == '\0')
        return weir_fail(WEIR_ERR_INVALID, "weir_label_push: the label is empty");
    weir_runtime_watch_forks();
    if (!weir_is_watching())
        atomic_store(&weir_watching, true);
    weir_label_enter(label);
    return WEIR_OK;
}

weir_status weir_label_pop(void)
{
    return weir_label_leave() ? WEIR_OK : weir_fail(WEIR_ERR_STATE, "this thread has pushed no label to pop");
}

weir_status weir_label_block(const void *ptr, const char *label)
{
    WEIR_REQUIRE(label);
    if (*label == '\0')
        return weir_fail(WEIR_ERR_INVALID, "weir_label_block: the label is empty");
    weir_block *block = weir_runtime_check() == WEIR_OK ? weir_block_borrow_around((uintptr_t)ptr) : NULL;
    if (!block)
        return weir_fail(WEIR_ERR_NOT_OWNED, "weir_label_block: no live block holds %p", ptr);
    weir_label_push(label);
    weir_watch_relabel(block);
    weir_label_leave();
    weir_block_return(block);
    return WEIR_OK;
}
