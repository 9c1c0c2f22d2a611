/* proposal.h: the options in force, and changes to them. A change is worked out on a copy, so that a failure leaves
 * nothing behind. The caller holds the runtime's mutex throughout. */
#pragma once

#include "lib/arena/arena.h"

typedef struct {
    weir_settings settings;
    weir_config config;
    weir_path file;
} weir_proposal;

/* What is in force, or NULL before anything has been adopted. */
const weir_proposal *weir_proposal_in_force(void);

/* Copies what is in force, or else reads the file. weir_proposal_end must follow, even after a failure. */
weir_status weir_proposal_begin(weir_proposal *next);

/* Checks the settings and fills `config`. Unless weir is in use, it reads WEIR_CONF again. */
weir_status weir_proposal_finish(weir_proposal *next, bool in_use);

/* The same two steps with no change between them: what is in force, or would be if weir started now. */
weir_status weir_proposal_current(weir_proposal *next);

/* Adopts it if `status` is WEIR_OK and `adopts`. Returns `status`. */
weir_status weir_proposal_end(weir_proposal *next, weir_status status, bool adopts);

/* After the last shutdown. */
void weir_proposal_forget(void);

/* Opens an arena with its options. If that works, the arena owns what `scope.creation` holds. */
weir_status weir_proposal_open_arena(const weir_proposal *chosen, weir_scope scope, void *home,
                                     const weir_upstream *upstream, weir_arena **arena);

typedef struct {
    bool may_retune;            /* The caller sets this if live options may change. */
    const weir_option *changed; /* One that did, or NULL. */
    size_t excess;              /* How much too much is held for `limit` to be lowered, or 0. */
    weir_key limit;
} weir_retuning;

/* Gives the arenas their new live options, or none of them. Fails if any other option of theirs would change. */
weir_status weir_proposal_apply(const weir_proposal *next, weir_retuning *outcome);
