/* labels.c: the exported functions that name a thread's allocations. */
#include "lib/api/arguments.h"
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
