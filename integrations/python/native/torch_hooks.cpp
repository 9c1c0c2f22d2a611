/* torch_hooks.cpp: the functions of PyTorch's CUDAPluggableAllocator, and the counts behind its statistics.
 *
 * PyTorch never checks for NULL, so a failure throws; a free runs in a destructor, so it never does.
 * No stream is registered with weir, because PyTorch may capture on any but the default one.
 * Each stream has an arena of its own, because PyTorch's own code relies on a freed block going to no other stream.
 * PyTorch keeps a graph's tensors in a pool apart, which outlives them. Here weir ties them to the graph instead.
 * Lock: books::mutex guards all of the books, and is not held while weir allocates or frees. */
#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <unordered_map>
#include <vector>

#include <weir/stream.h>

#include "arenas.h"
#include "c10.h"

#define HOOK extern "C" __attribute__((visibility("default")))

namespace
{

/* One of PyTorch's statistics. weir/_torch_hooks.py mirrors this struct and the next. */
struct gauge {
    uint64_t current;
    uint64_t peak;
    uint64_t allocated;
    uint64_t freed;
};

void move_to(gauge &figure, uint64_t value)
{
    if (value > figure.current)
        figure.allocated += value - figure.current;
    else
        figure.freed += figure.current - value;
    figure.current = value;
    figure.peak = std::max(figure.peak, value);
}

struct device_counts {
    gauge bytes;
    gauge blocks;
    gauge held_bytes;
    gauge segments;
    uint64_t failures;
    uint64_t peak_held_seen;
    bool used;
};

struct live_block {
    int device;
    void *stream;
    bool stream_lasts;
    uint64_t era; /* That of its allocation, or 0 if no capture was open. */
    std::vector<void *> other_streams;
};

struct books {
    std::mutex mutex;
    std::unordered_map<void *, live_block> live;
    std::map<int, device_counts> devices;
    std::map<std::pair<int, void *>, weir_arena *> side_arenas;

    unsigned open_captures = 0;
    uint64_t era = 0;                                /* Changes whenever a capture begins or ends. */
    std::vector<std::pair<void *, live_block>> held; /* Freed during a capture, and not on a stream of it. */
    std::atomic<unsigned> frees_under_way{0};
    std::atomic<bool> has_sent{false}; /* A tensor, to another process. */
};

/* Never destroyed, since tensors die during exit too. */
books &the_books()
{
    static auto *instance = new books;
    return *instance;
}

uint64_t read_stat(int device, const char *figure)
{
    uint64_t value = 0;
    (void)weir_stat(("device." + std::to_string(device) + "." + figure).c_str(), &value);
    return value;
}

/* weir's own peak cannot be reset, so the held bytes are sampled wherever they are read or about to fall. */
void sample_held(int device, device_counts &counts)
{
    uint64_t peak = read_stat(device, "peak_held_bytes");
    if (peak > counts.peak_held_seen)
        move_to(counts.held_bytes, peak);
    counts.peak_held_seen = peak;
    move_to(counts.held_bytes, read_stat(device, "held_bytes"));
    uint64_t returned = read_stat(device, "driver_frees");
    move_to(counts.segments, read_stat(device, "driver_allocations") - returned);
}

/* A NULL `stream` stands for all those that may be destroyed. They can share, since their frees wait for the device. */
weir_status find_side_arena(int device, void *stream, weir_arena **arena)
{
    books &all = the_books();
    std::lock_guard lock(all.mutex);
    weir_arena *&known = all.side_arenas[{device, stream}];
    weir_status status = WEIR_OK;
    if (!known) {
        std::string name =
            "torch-" + std::to_string(device) + "-" + std::to_string(reinterpret_cast<uintptr_t>(stream));
        status = weir_arena_create(name.c_str(), WEIR_DEVICE, device, nullptr, 0, nullptr, &known);
    }
    *arena = known;
    return status;
}

/* Nothing tells a sender that its receivers have dropped a tensor. It looks before each new peak, so that such tensors
 * never raise one, and before it fails. A capture would tie them to its graph. */
void collect_sent(int device, size_t bytes)
{
    books &all = the_books();
    if (!all.has_sent)
        return;
    {
        std::lock_guard lock(all.mutex);
        const gauge &live = all.devices[device].bytes;
        if (all.open_captures > 0 || bytes <= live.peak - live.current)
            return;
    }
    c10_collect_sent();
}

/* With nonblocking=true weir leaves the last resort to its caller. PyTorch's own allocator takes it here too. */
weir_status allocate_or_trim(weir_arena *arena, void **ptr, size_t bytes, int device, void *stream)
{
    collect_sent(device, bytes);
    weir_status status = weir_arena_malloc_async(arena, ptr, bytes, 0, stream);
    if (status != WEIR_ERR_NO_MEMORY)
        return status;
    collect_sent(device, SIZE_MAX);
    (void)weir_trim();
    return weir_arena_malloc_async(arena, ptr, bytes, 0, stream);
}

[[noreturn]] void fail_allocation(weir_status status, std::string cause, int device)
{
    if (status != WEIR_ERR_NO_MEMORY)
        throw std::runtime_error("weir: " + cause);
    books &all = the_books();
    {
        std::lock_guard lock(all.mutex);
        all.devices[device].failures++;
    }
    /* Libraries that retry with a smaller batch look for these first words. */
    c10_throw_out_of_memory("CUDA out of memory. weir: " + std::move(cause));
}

/* The hook is given only a handle, and every device's default stream has the same one. */
bool record_default_streams(void *ptr, int own_device)
{
    std::vector<int> others;
    books &all = the_books();
    {
        std::lock_guard lock(all.mutex);
        for (const auto &[device, counts] : all.devices) {
            if (device != own_device && counts.used)
                others.push_back(device);
        }
    }
    int before = own_device;
    bool recorded = weir_record_use(ptr, nullptr) == WEIR_OK && weir_device_get(&before) == WEIR_OK;
    for (int device : others)
        recorded = recorded && weir_device_set(device) == WEIR_OK && weir_record_use(ptr, nullptr) == WEIR_OK;
    return (others.empty() || weir_device_set(before) == WEIR_OK) && recorded;
}

/* Wherever the block's stream cannot be trusted, the free is as safe as cudaFree. */
void release(void *ptr, const live_block &block, bool ordered)
{
    for (void *other : block.other_streams)
        ordered =
            (other ? weir_record_use(ptr, other) == WEIR_OK : record_default_streams(ptr, block.device)) && ordered;
    if (!ordered || weir_free_async(ptr, block.stream) != WEIR_OK)
        (void)weir_free(ptr);
}

/* An estimate will do: cuDNN's caller tries less if this does not fit. */
void estimate_room(void * /*allocator*/, int8_t device, size_t *bytes)
{
    if (weir_device_memory(device, bytes, nullptr) != WEIR_OK)
        throw std::runtime_error(std::string("weir: ") + weir_last_error());
    *bytes += read_stat(device, "reusable_bytes");
}

bool maps_pages(weir_arena *arena)
{
    weir_arena_attributes about{};
    about.struct_size = sizeof about;
    if (weir_arena_info(arena, &about) != WEIR_OK)
        return false;
    std::string scope = *about.name ? std::string("arena.") + about.name : "device." + std::to_string(about.device);
    char growth[64];
    return weir_option_get((scope + ".growth").c_str(), growth, sizeof growth) == WEIR_OK && strcmp(growth, "vmm") == 0;
}

[[noreturn]] void refuse_to_send(const char *cause)
{
    throw std::runtime_error(std::string("weir: cannot send this tensor to another process: ") + cause);
}

/* Only PyTorch's tensors can be sent, as with its own allocator: other memory may go while a receiver has it. */
void *segment_to_send(void *ptr)
{
    weir_pointer_attributes attributes{};
    attributes.struct_size = sizeof attributes;
    if (weir_pointer_info(ptr, &attributes) != WEIR_OK)
        refuse_to_send(weir_last_error());
    if (attributes.kind == WEIR_MANAGED)
        refuse_to_send("CUDA cannot share managed memory; send its clone()");
    books &all = the_books();
    if (std::lock_guard lock(all.mutex); all.live.count(ptr) == 0)
        refuse_to_send("PyTorch did not allocate its memory; send its clone()");
    if (maps_pages(attributes.owner))
        refuse_to_send(
            "memory with growth=vmm cannot be shared; use growth=segments in this process, or send its cpu()");
    all.has_sent = true;
    return attributes.base;
}

} // namespace

/* Call it while PyTorch still has its own allocator. */
HOOK void weir_torch_prepare(void *torch_cuda)
{
    c10_note_allocator(torch_cuda);
}

/* Call it once the allocator is PyTorch's current one. False if PyTorch lacks a symbol. */
HOOK bool weir_torch_bind(void *torch_cuda)
{
    bool bound = c10_bind(torch_cuda);
    return c10_override(torch_cuda, estimate_room, segment_to_send) && bound;
}

HOOK void *weir_torch_malloc(size_t bytes, int device, void *stream)
{
    if (bytes == 0)
        return nullptr;
    bool stream_lasts = c10_stream_lasts(device, stream);
    weir_arena *arena;
    void *ptr;
    const char *cause = nullptr;
    weir_status status = find_gpu_arena(WEIR_DEVICE, device, &arena, &cause);
    if (status == WEIR_OK && stream)
        status = find_side_arena(device, stream_lasts ? stream : nullptr, &arena);
    if (status == WEIR_OK)
        status = allocate_or_trim(arena, &ptr, bytes, device, stream);
    if (status != WEIR_OK)
        fail_allocation(status, cause ? cause : weir_last_error(), device);

    books &all = the_books();
    std::lock_guard lock(all.mutex);
    all.live[ptr] = {device, stream, stream_lasts, all.open_captures > 0 ? all.era : 0, {}};
    device_counts &counts = all.devices[device];
    counts.used = true;
    move_to(counts.bytes, counts.bytes.current + bytes);
    move_to(counts.blocks, counts.blocks.current + 1);
    return ptr;
}

/* PyTorch's promise covers all work queued on the stream up to the free, so weir is told only then.
 * A tensor can also lie over memory that is not PyTorch's, which is ignored. */
HOOK void weir_torch_record_stream(void *ptr, void *stream)
{
    books &all = the_books();
    std::lock_guard lock(all.mutex);
    auto found = all.live.find(ptr);
    if (found == all.live.end())
        return;
    std::vector<void *> &streams = found->second.other_streams;
    if (std::find(streams.begin(), streams.end(), stream) == streams.end())
        streams.push_back(stream);
}

HOOK void weir_torch_free(void *ptr, size_t bytes, int device, void * /*stream*/)
{
    books &all = the_books();
    std::unique_lock lock(all.mutex);
    auto entry = all.live.extract(ptr);
    if (!entry)
        return;
    device_counts &counts = all.devices[device];
    move_to(counts.bytes, counts.bytes.current - bytes);
    move_to(counts.blocks, counts.blocks.current - 1);

    /* A graph may read any older tensor, and what it made is read on whichever stream replays it. */
    live_block &block = entry.mapped();
    bool ordered = block.stream_lasts && block.era == (all.open_captures > 0 ? all.era : 0);
    if (!ordered && all.open_captures > 0) {
        all.held.emplace_back(ptr, std::move(block));
        return;
    }
    all.frees_under_way++;
    lock.unlock();
    release(ptr, block, ordered);
    all.frees_under_way--;
}

/* The next three are called as weir/_captures.py says. */
HOOK void weir_torch_capture_begin()
{
    books &all = the_books();
    {
        std::lock_guard lock(all.mutex);
        all.open_captures++;
        all.era++;
    }
    /* A fence that is recorded just as its stream begins to capture would be captured too. */
    while (all.frees_under_way > 0)
        std::this_thread::yield();
}

/* Graphs that share a pool count on each other's tensors lasting as long as any of them, so what an earlier capture
 * made is tied to this graph too. None of these blocks can be freed meanwhile. Returns the cause of a failure. */
HOOK const char *weir_torch_capture_tie(void *stream)
{
    std::vector<void *> blocks;
    books &all = the_books();
    {
        std::lock_guard lock(all.mutex);
        for (const auto &[ptr, block] : all.held)
            blocks.push_back(ptr);
        for (const auto &[ptr, block] : all.live) {
            if (block.era != 0 && block.era != all.era)
                blocks.push_back(ptr);
        }
    }
    auto tie = [stream](void *ptr) { return weir_record_use(ptr, stream) == WEIR_OK; };
    return std::all_of(blocks.begin(), blocks.end(), tie) ? nullptr : weir_last_error();
}

HOOK void weir_torch_capture_end()
{
    decltype(books::held) held;
    books &all = the_books();
    {
        std::lock_guard lock(all.mutex);
        all.era++;
        if (--all.open_captures == 0)
            held.swap(all.held);
    }
    for (const auto &[ptr, block] : held)
        release(ptr, block, false);
}

HOOK void weir_torch_empty_cache()
{
    books &all = the_books();
    {
        std::lock_guard lock(all.mutex);
        if (all.open_captures > 0)
            return;
        for (auto &[device, counts] : all.devices)
            sample_held(device, counts);
    }
    if (weir_trim() != WEIR_OK)
        throw std::runtime_error(std::string("weir: ") + weir_last_error());
}

/* Without this, PyTorch would take a block for a whole driver allocation. */
HOOK void *weir_torch_base(void *ptr, size_t *bytes)
{
    weir_pointer_attributes attributes{};
    attributes.struct_size = sizeof attributes;
    if (weir_pointer_info(ptr, &attributes) != WEIR_OK || !attributes.base)
        throw std::runtime_error("weir: the pointer lies in no GPU allocation");
    if (bytes)
        *bytes = attributes.base_bytes;
    return attributes.base;
}

/* Without this, PyTorch would accept a limit and ignore it. */
HOOK void weir_torch_set_fraction(double fraction, int /*device*/)
{
    if (fraction < 1)
        throw std::runtime_error(
            "weir takes no memory fraction; set its option device.limit before the first allocation");
}

HOOK void weir_torch_counts(int device, device_counts *result)
{
    books &all = the_books();
    std::lock_guard lock(all.mutex);
    sample_held(device, all.devices[device]);
    *result = all.devices[device];
}

HOOK void weir_torch_reset_counts(int device, bool peaks)
{
    books &all = the_books();
    std::lock_guard lock(all.mutex);
    device_counts &counts = all.devices[device];
    sample_held(device, counts);
    for (gauge *each : {&counts.bytes, &counts.blocks, &counts.held_bytes, &counts.segments}) {
        if (peaks)
            each->peak = each->current;
        else
            each->allocated = each->freed = 0;
    }
    if (!peaks)
        counts.failures = 0;
}
