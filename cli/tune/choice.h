/* choice.h: settles on options under which every trace fits. */
#pragma once

#include "cli/tune/verdict.h"

/* Fills in all of the verdict but its job and the room for its results. Returns the exit status, after a message if
 * that is not 0. The caller releases the settings either way. */
int choice_make(verdict *outcome);
