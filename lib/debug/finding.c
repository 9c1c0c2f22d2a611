#include "lib/debug/finding.h"

#include <execinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/output.h"
#include "lib/base/utf8.h"
#include "lib/debug/options.h"
#include "lib/trace/label.h"

static atomic_uint_fast64_t count;

uint64_t weir_finding_count(void)
{
    return atomic_load(&count);
}

void weir_call_site_note(weir_call_site *origin)
{
    origin->depth = backtrace(origin->frames, WEIR_COUNT(origin->frames));
    origin->thread = (int)syscall(SYS_gettid);
}

static void print_origin(const char *verb, const weir_call_site *origin)
{
    if (origin->depth == 0)
        return;
    char **names = backtrace_symbols(origin->frames, origin->depth);
    fprintf(stderr, "  %s by thread %d at\n", verb, origin->thread);
    for (int frame = 1; frame < origin->depth; frame++) {
        if (names)
            fprintf(stderr, "    %s\n", names[frame]);
        else
            fprintf(stderr, "    %p\n", origin->frames[frame]);
    }
    free(names);
}

static void print_block(const weir_biography *block)
{
    fprintf(stderr, "  block %p: %zu bytes of %s memory", (void *)block->ptr, block->bytes,
            weir_kind_name(block->kind));
    if (block->kind != WEIR_HOST)
        fprintf(stderr, " on device %d", block->device);
    if (block->label)
        fprintf(stderr, ", label \"%s\"", weir_label_text(block->label));
    fputs(block->freed.depth ? "\n" : ", not freed\n", stderr);
    print_origin("allocated", &block->allocated);
    print_origin("freed", &block->freed);
}

void weir_finding(const weir_biography *block, bool here, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    weir_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    weir_call_site call = {0};
    if (here)
        weir_call_site_note(&call);

    weir_muting before = weir_mute_writes();
    flockfile(stderr);
    fprintf(stderr, "weir: %s\n", text);
    print_origin("called", &call);
    if (block)
        print_block(block);
    fflush(stderr);
    funlockfile(stderr);
    weir_unmute_writes(&before);
    atomic_fetch_add(&count, 1);
    if (weir_debug.aborts)
        abort();
}
