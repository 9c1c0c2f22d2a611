/* model.h: a GPU with no vendor's names: queues of work, the order between them, and memory.
 *
 * Order is kept as vector clocks, and checked when work is queued. Work runs at once unless something holds its queue.
 * Lock: one mutex guards everything, and every function here needs it. */
#pragma once

#include <stdatomic.h>

#include "test/fake/fake.h"

enum {
    MODEL_MAX_DEVICES = 8,
    MODEL_MAX_QUEUES = 400
};

#define MODEL_PAGE ((size_t)2 << 20)

typedef struct {
    uintptr_t base;
    size_t bytes;
} model_span;

/* ---- control.c ---- */

/* These two end the program if there is no memory. The first gives zeros. */
void *model_new(size_t bytes) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that only ever grew by this. */
void *model_make_room(void *array, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

void model_lock(void);
void model_unlock(void);
void model_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Takes the lock, counts the call and lets queued work advance. Returns an injected failure, or 0. */
unsigned model_begin_call(const char *name);

/* Notes the call if it failed, and releases the lock. */
void model_end_call(const char *name, bool failed);
uint64_t model_calls(void);

/* A destroyed event's record rests for a while, so that a stale handle is recognised. It is then used again, or a long
 * run would fill the host. NULL if none has rested long enough. */
void model_retire_event(void *event);
void *model_revive_event(void);

/* ---- queues.c ---- */

typedef struct {
    uint32_t ticks[MODEL_MAX_QUEUES];
} model_clock;

typedef enum {
    MODEL_FILL,
    MODEL_CHECK,
    MODEL_SET, /* Every byte, where a fill writes one word in 256 bytes. */
    MODEL_COPY,
    MODEL_GATE,  /* Holds the queue until `flags[0]` is set, or the host waits for it; that sets `flags[1]`. */
    MODEL_DELAY, /* Holds the queue for `value` driver calls. */
    MODEL_CALLBACK,
    MODEL_STORE, /* Writes `stored` to a word of pinned memory, which anyone may be watching. */
    MODEL_WAIT
} model_work_type;

typedef struct model_work {
    model_work_type type;
    uintptr_t address;
    uintptr_t source;
    size_t bytes;
    uint64_t stored;
    uint32_t value;
    bool between_devices; /* A copy in which each device handles its own end. */
    atomic_uint *flags;   /* A check counts its mismatches in `flags[0]`. */
    void (*callback)(void *);
    void *argument;
    bool is_the_drivers_own; /* Callback. */
    model_clock *awaited;
    uint64_t due;
    struct model_work *next;
} model_work;

typedef struct {
    uint64_t id;
    int device;
    uint32_t done;
    model_clock clock; /* Everything that the next work comes after. */
    model_work *first;
    model_work *last;
    bool open;
    bool blocking; /* Synchronises with its device's legacy queue. */
    bool legacy;
    bool lane;    /* It serves launches of graphs, and is never open. */
    bool running; /* A callback is, with the lock released. */
} model_queue;

extern _Thread_local bool model_in_callback;

model_queue *model_queue_open(int device, bool blocking, bool legacy);
void model_enqueue(model_queue *queue, model_work work);

/* Queues work that comes after `clock` and nothing else, and moves `clock` past it. Nothing runs yet. */
void model_place_after(int device, model_work work, model_clock *clock);

void model_queue_wait(model_queue *queue, const model_clock *clock);
model_clock model_queue_now(model_queue *queue);

/* A negative device means all of them. */
model_clock model_device_now(int device);

void model_advance(void);
void model_join(model_clock *into, const model_clock *other);
bool model_is_reached(const model_clock *clock);

/* Releases the lock meanwhile. A driver call from the function is reported. */
void model_call_back(void (*function)(void *), void *argument);

/* If the clock has been reached, the host knows so from now on. */
bool model_host_poll(const model_clock *clock);
void model_host_wait(const model_clock *clock);

/* Waits without telling the host, for calls that wait in practice but do not promise to. */
void model_finish(const model_clock *clock);

/* ---- graphs.c ---- */

typedef struct model_graph model_graph;

typedef struct model_node {
    model_work work;
    int device;
    bool loose;
    size_t index;
    size_t count;
    struct model_node *parents[];
} model_node;

/* It has one reference. */
model_graph *model_graph_new(void);
model_graph *model_graph_retain(model_graph *graph);
model_node *model_graph_add(model_graph *graph, int device, model_work work, model_node *const *parents, size_t count);

/* Whether every node is one of `last`, or an ancestor of one. */
bool model_graph_ends_in(const model_graph *graph, model_node *const *last, size_t count);

/* `gone` is called back when the graph has no reference and its launches are done. */
void model_graph_watch(model_graph *graph, void (*gone)(void *), void *argument);

/* The launch comes after `previous` too, which then becomes its end. */
void model_graph_launch(model_graph *graph, model_queue *queue, model_clock *previous);

/* These two may call back. The second frees the graphs whose time has come. */
void model_graph_release(model_graph *graph);
void model_end_graphs(void);

/* ---- kernels.c ---- */

/* For work that touches memory. A fault is reported. */
void model_run_kernel(const model_work *work, int device);

/* ---- races.c ---- */

/* What the host knows to be done. */
extern model_clock model_host_clock;

/* `queue` is an index into clocks, or negative for the host. */
void model_access(uintptr_t address, size_t bytes, bool writes, int queue, const model_clock *clock);

/* For memory whose reuse the driver itself orders. */
void model_forget_accesses(uintptr_t address, size_t bytes);

/* Only looks for conflicts, and only at these addresses. */
void model_check_access(model_span span, bool writes, int queue, const model_clock *clock);

/* ---- memory.c ---- */

typedef enum {
    MODEL_DEVICE,
    MODEL_MANAGED,
    MODEL_PINNED
} model_memory_kind;

/* What another process needs to map an allocation. */
typedef struct {
    uint32_t mark;  /* 0 for none. */
    uint32_t inode; /* The number of a freed allocation's file goes to another. */
    int process;
    int file;
    size_t bytes;
    uint64_t id;
} model_share;

typedef struct model_allocation {
    uintptr_t base;
    size_t bytes;
    char *data; /* For device memory this is elsewhere, and `base` faults. */
    model_memory_kind kind;
    int device;
    unsigned flags;
    int hints[5];                        /* For the whole allocation, by the driver's number for each attribute. */
    struct model_page_hints *page_hints; /* The same for each page, once there are any. From model_new. */
    void *context;
    void *pool;
    uint64_t id;
    model_share exported;
    model_share imported;
    unsigned opens;
    bool is_registered; /* Its data is the program's. */
    bool is_mapping;
    bool is_ordered; /* From a pool or a graph. It has no context, and outlives a reset. */
    bool is_freed;   /* On a stream that has not got that far. Only queued work may use it. */
    bool syncs_memops;
    bool reachable_from[MODEL_MAX_DEVICES]; /* Only for a mapping. */
    struct model_allocation *next;
} model_allocation;

/* NULL if it does not fit. */
model_allocation *model_allocate(int device, model_memory_kind kind, size_t bytes);

/* Pins the program's own memory, without touching it. */
model_allocation *model_register(int device, char *data, size_t bytes);

model_allocation *model_allocation_at(uintptr_t address);
void model_free(model_allocation *allocation);
void model_free_device(int device);
size_t model_used_bytes(int device);

/* All but the mappings. */
model_allocation *model_allocations(void);

/* Counts bytes against the device's capacity, if they fit. */
bool model_charge(int device, size_t bytes);
void model_refund(int device, size_t bytes);

uint64_t model_new_allocation_id(void);

/* NULL if the system refuses. */
void *model_map_anonymous(size_t bytes, int protection);

/* ---- pages.c: sizes are multiples of MODEL_PAGE, 0 means no room, and false means a misuse that was reported ---- */

uintptr_t model_reserve(size_t bytes);
bool model_unreserve(uintptr_t base, size_t bytes);
const model_span *model_range_at(uintptr_t address);

uint64_t model_physical_create(int device, size_t bytes);
bool model_physical_release(uint64_t handle);
size_t model_physical_count(void);

/* Another reference to what is mapped there, or 0. */
uint64_t model_physical_retain(uintptr_t address);

/* Negative for a bad handle. */
int model_physical_device(uint64_t handle);

/* No device has access to a new mapping. */
bool model_map(uintptr_t address, size_t bytes, uint64_t handle);
bool model_set_access(uintptr_t address, size_t bytes, int device, bool allowed);

/* Passes over holes. It does not wait, and counts as a write by the host to these addresses. */
bool model_unmap(uintptr_t address, size_t bytes);
model_allocation *model_mapping_at(uintptr_t address);

/* Looks for conflicts at the other addresses of the same physical memory. */
void model_check_aliases(model_span span, bool writes, int queue, const model_clock *clock);

/* ---- sharing.c ---- */

/* A handle has 64 bytes. False unless the address is device memory. */
bool model_export(uintptr_t address, char *handle);

/* Counts the opens of one allocation, and gives its base. 0 if the handle is not a good one. */
uintptr_t model_import(int device, const char *handle);
bool model_close_import(uintptr_t base);

/* Counts the bytes if either end is another process's memory. */
void model_count_copy(uintptr_t to, uintptr_t from, size_t bytes);
