/* finding.h: prints what a check has found, counts it, and aborts if asked to. It calls no driver. */
#pragma once

#include "lib/base/common.h"

/* A call of the program's. */
typedef struct {
    int depth; /* 0 if the call has not happened. */
    int thread;
    void *frames[16];
} weir_call_site;

void weir_call_site_note(weir_call_site *origin);

/* What a finding says of a block. */
typedef struct {
    char *ptr;
    size_t bytes;
    weir_kind kind;
    int device;
    uint32_t label;
    weir_call_site allocated;
    weir_call_site freed;
} weir_biography;

/* `block` may be NULL. With `here`, the fault lies in the present call. */
void weir_finding(const weir_biography *block, bool here, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* Over the life of the process. */
uint64_t weir_finding_count(void);
