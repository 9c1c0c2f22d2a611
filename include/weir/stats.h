/* weir's statistics as text: where the memory of each arena is, and which labels the live blocks have. */
#ifndef WEIR_STATS_H
#define WEIR_STATS_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Flags of weir_stats_print. */
enum {
    WEIR_STATS_JSON = 1 /**< One JSON object on one line, instead of tables for people. */
};

/** `text` is UTF-8 that ends in a newline, followed by a NUL that `bytes` does not count. It is valid for the call. */
typedef void weir_stats_writer(const char *text, size_t bytes, void *context);

/** Gives the whole text to one call of `writer`, or writes it to standard error if `writer` is NULL.
 *
 * This does not start the driver. It visits every block, so other threads' calls may wait for it. No lock is held
 * while `writer` runs, so it may call weir. It must return: no exception or longjmp may leave it.
 * @retval WEIR_ERR_INVALID  `flags` has an unknown bit.
 * @retval WEIR_ERR_STATE    Standard error cannot be written. */
WEIR_API weir_status weir_stats_print(unsigned flags, weir_stats_writer *writer, void *context);

#ifdef __cplusplus
}
#endif

#endif
