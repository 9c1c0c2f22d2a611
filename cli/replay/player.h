/* player.h: makes a trace's calls on the real arenas, one at a time, each on a stream of its own stream's.
 *
 * A process has one player at a time, since it starts and stops weir. */
#pragma once

#include "cli/trace/trace.h"

typedef struct player player;

/* For each device. A trace's further streams share these in turn. */
#define PLAYER_MOST_STREAMS 128

/* The most that emulate.capacity takes. */
#define PLAYER_LARGEST_DEVICE (UINT64_C(64) << 40)

/* Starts weir with `conf`, which may be NULL, and makes the trace's streams and named arenas. The host backend gets as
 * many devices as the trace needs, of the size that `conf` gives, or that the trace records, or else large enough. The
 * options that the program's code set come before `conf`; the other recorded ones are not applied. On failure
 * weir_last_error says why, and weir is stopped again. */
weir_status player_open(const trace *played, const char *conf, player **opened);

/* Makes one call. A recorded failure is skipped. After a failed allocation, later calls on its block are skipped.
 * A block that cannot grow in place is moved. Threads may make calls on different slots at once, but none beside a call
 * that stands alone. A limit that cannot be lowered gives WEIR_ERR_NO_MEMORY. */
weir_status player_step(player *self, size_t index);

/* As player_step, for a copy of one of the trace's calls, whose size may differ. */
weir_status player_make(player *self, const trace_call *call);

/* The live block in a slot, or NULL. */
void *player_block(const player *self, uint32_t slot);

/* The arena that stands for an entry of the trace's table. A call that stands alone may replace it. */
weir_arena *player_arena(const player *self, size_t arena);

/* Over all the arenas that have stood for the entry. */
struct figures player_figures(const player *self, size_t arena);

/* One of those figures, cheaply enough to read after every call. */
uint64_t player_driver_allocations(const player *self, size_t arena);

/* Whether growth=vmm is in force for the arena just now. */
bool player_maps_pages(const player *self, size_t arena);

/* Settings for the end of WEIR_CONF that turn off each release_after that it, the file or `conf` gives, since a release
 * by the clock would make each replay differ from the last. weir must be stopped. The caller frees them. */
char *player_timeless_options(const char *conf);

/* Whether the trace has more than PLAYER_MOST_STREAMS streams on a device. */
bool player_shares_streams(const player *self);

/* Frees what is live and undoes changes of options, so that another pass can start from the first call. */
weir_status player_rewind(player *self);

/* Stops weir. */
void player_close(player *self);
