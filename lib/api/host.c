/* host.c: the exported function about pageable memory. */
#include "lib/api/arguments.h"
#include "lib/backend/jemalloc.h"
#include "lib/runtime/runtime.h"

weir_status weir_host_allocator_name(const char **name)
{
    weir_config config;
    bool jemalloc;
    WEIR_REQUIRE(name);
    WEIR_TRY(weir_runtime_config(&config));
    WEIR_TRY(weir_jemalloc_choose(config.host_allocator, &jemalloc));
    *name = jemalloc ? "jemalloc" : "system";
    return WEIR_OK;
}
