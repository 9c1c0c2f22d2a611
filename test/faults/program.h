/* program.h: a program that carries on after any failure, and knows what each of its blocks and buffers must hold.
 *
 * All its work is queued behind a stall, so a block that is reused early is a race. A step whose block or buffer is
 * missing, because of an earlier failure, does nothing. */
#pragma once

#include "test/faults/fault.h"

/* Makes a call of weir that the fault may strike, and says whether it succeeded. A failure must be the fault's, with
 * the status and the words that go with it. */
#define TRY(call) (before_call(), after_call((call), #call, __FILE__, __LINE__))

/* ---- program.c ---- */

void before_call(void);
bool after_call(weir_status status, const char *call, const char *file, int line);

extern void *registered;
extern void *unregistered;
extern void *on_other_device;

void stall(void *stream);

/* Shuts weir down with everything live, and starts it again. */
void restart(void);

typedef struct {
    const char *conf;
    void (*play)(void);
    void (*tidy)(void); /* Releases what `play` may have left, other than blocks and buffers. May be NULL. */
    bool maps_pages;
    bool captures;
    bool pins_huge_pages;
    bool needs_new_process;
} episode;

/* Plays the episode with each fault in turn. Each time, once the fault is gone, all data must be there, the episode
 * must play without a failure, and weir must leave nothing behind. */
void play_with_each_fault(episode chosen);

/* ---- blocks.c ---- */

typedef struct {
    char *ptr;
    size_t bytes;
    weir_kind kind;
    uint32_t value;
    void *stream; /* All undeclared work on the block comes before the end of this stream of device 0. */
} block;

enum {
    BLOCKS = 8
};

extern block blocks[BLOCKS];

/* For the forms of calls that take no stream. */
extern void *const no_stream;

uint32_t new_value(void);

/* `arena` may be NULL for the default one. */
void allocate_in(weir_arena *arena, block *slot, size_t bytes, weir_kind kind, void *stream);
void allocate(block *slot, size_t bytes, weir_kind kind, void *stream);

/* Takes in a block that was just allocated for `stream`. */
void adopt(block *slot, void *ptr, size_t bytes, weir_kind kind, void *stream);

/* Queues a check of the block's value, and moves the block to that stream. */
void read_on(block *slot, void *stream);

void use_on(block *slot, void *stream);
void resize(block *slot, size_t bytes, void *stream);
void release(block *slot, void *stream);
void release_when_idle(block *slot);
void check_and_release_blocks(void);

/* ---- buffers.c ---- */

/* The start of a buffer is divided into parts, which each have a value and a view. */
enum {
    PARTS = 4,
    PART_BYTES = 1024,
    BUFFERS = 2
};

typedef struct {
    weir_buffer *handle;
    weir_buffer *views[PARTS];
    uint32_t values[PARTS]; /* 0 for a part that was never written. */
    struct {
        weir_buffer *view; /* NULL unless a release failed. */
        weir_side side;
        void *stream;
    } unreleased;
} buffer;

extern buffer buffers[BUFFERS];

/* Makes a buffer whose parts lie on the two sides by turns. */
void scatter(buffer *slot, size_t bytes, unsigned flags, void *stream);

void write_part(buffer *slot, size_t part, weir_side side, void *stream);
void read_parts(buffer *slot, weir_side side, void *stream);

/* Whether calls on the whole buffer are allowed. */
bool is_usable(const buffer *slot);

void destroy(buffer *slot);
void check_and_destroy_buffers(void);
