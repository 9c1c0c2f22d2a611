/* launcher.h: what an MPI launcher or a batch system says about a process in its variables. */
#pragma once

#include <limits.h>

#include "lib/base/common.h"

enum {
    WEIR_NO_RANK = -1
};

typedef struct {
    int rank;               /* Or WEIR_NO_RANK, as may be the next. */
    int local_rank;         /* Among those on the node. */
    unsigned ranks_on_node; /* 1 if none says. */
    bool estimated;         /* The node may have more. */
} weir_placement;

/* `variables` is `environ`, or another process's in the same form. */
weir_placement weir_launcher_placement(char *const *variables);
const char *weir_variable_in(char *const *variables, const char *name);

/* The whole of `text`, or -1. It may be NULL. */
int weir_launcher_number(const char *text);

/* This process's, or 0 if none says. */
unsigned weir_launcher_rank(void);

/* Puts the process id for %p, the rank for %r and one sign for %%. False if the result is too long. */
bool weir_expand_file_name(const char *pattern, char name[PATH_MAX]);

/* Whether the pattern has %p or %r. */
bool weir_file_name_is_personal(const char *pattern);
