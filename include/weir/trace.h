/* The format of the file that the option trace=FILE writes. Programs that only record have no use for this header.
 *
 * A file is WEIR_TRACE_MAGIC, then the version as a number, then records in the order of the calls. A record is one
 * byte of type and the fields listed for it. A number is unsigned LEB128 of at most 64 bits. A text is its length in
 * bytes as a number, at most WEIR_TRACE_MAX_TEXT, and then those bytes. A device is its index plus one, or 0 for none.
 * A stream is its handle: 0 for a call that takes none, 1 for the legacy default stream and 2 for the thread's own.
 * A list is its length, at most 256, and then that many numbers.
 *
 * Since version 2, records may instead lie in tracks, which WEIR_TRACE_ROUND carries piece by piece. Each track has its
 * own current thread, clock, stream and so on. An address in a track is its difference from the one before: 2n for n,
 * and 2n - 1 for -n. The order of the calls is that of their clocks, and the lower track comes first in a tie.
 *
 * A file that does not end with WEIR_TRACE_END was cut off, and is good up to its first zero type or part record. */
#ifndef WEIR_TRACE_H
#define WEIR_TRACE_H

/* The first and last bytes show a copy that was made in text mode. */
#define WEIR_TRACE_MAGIC "\x89weir\r\n\n"
#define WEIR_TRACE_MAGIC_BYTES 8
#define WEIR_TRACE_VERSION 2
#define WEIR_TRACE_MAX_TEXT 4095
#define WEIR_TRACE_TRACKS 32

typedef enum {
    WEIR_TRACE_END = 1,

    /* Facts about the run. */
    WEIR_TRACE_OPTION = 2, /**< name text, value text: an option not at its default, unless a record below sets it. */
    WEIR_TRACE_DEVICE = 3, /**< device, total bytes. */
    WEIR_TRACE_LABEL_NAME = 4, /**< label, text. It comes before the label's first use. Label 0 is no label. */
    WEIR_TRACE_PROGRAM_OPTION =
        5,              /**< name text, value text: the program's code set it for the present start of weir. */
    WEIR_TRACE_RUN = 6, /**< A number that tells this file from any other. */
    /** clock, list of sizes: that many bytes follow for each track in turn. After them, each call up to that clock has
     * all the calls that it depends on. */
    WEIR_TRACE_ROUND = 7,

    /* Each of these holds for the calls that follow, and all start at zero. */
    WEIR_TRACE_THREAD = 8,  /**< The thread's id. */
    WEIR_TRACE_TIME = 9,    /**< Milliseconds since the recording began, to within the kernel's tick. */
    WEIR_TRACE_STREAM = 10, /**< stream. */
    WEIR_TRACE_LABEL = 11,  /**< label. */
    WEIR_TRACE_ARENA = 12,  /**< weir_kind, device, name text, which is empty for a default arena. */
    WEIR_TRACE_CLOCK = 13,  /**< Nanoseconds to add to the track's clock, which is also its time. */
    WEIR_TRACE_STACK = 14,  /**< stack. Stack 0 is none, and any other is defined before its first use. */

    /* Calls on the current stream. Those that name no block are also on the current arena, or on a device. */
    WEIR_TRACE_ALLOCATE = 16,    /**< address, bytes, the alignment's logarithm. */
    WEIR_TRACE_FAILURE = 17,     /**< bytes, the alignment's logarithm: an allocation that did not fit. */
    WEIR_TRACE_FREE = 18,        /**< address. */
    WEIR_TRACE_FREE_IDLE = 19,   /**< address. No queued work used the block. The stream means nothing. */
    WEIR_TRACE_RESIZE = 20,      /**< address, bytes. */
    WEIR_TRACE_USE = 21,         /**< address, as weir_record_use. */
    WEIR_TRACE_SYNCHRONIZE = 22, /**< device. The host waited for the stream or, if that is 0, for the device. */
    WEIR_TRACE_WAIT = 23,        /**< device, other stream, its device. The stream waits for the other one. */
    WEIR_TRACE_TRIM = 24,        /**< The bytes to keep. The stream means nothing. */
    WEIR_TRACE_RESTART = 25,     /**< weir was shut down and started again, so every block is gone. */
    WEIR_TRACE_CREATE = 26,      /**< options text, as "name=value,...": weir_arena_create made the arena. */
    WEIR_TRACE_DESTROY = 27,     /**< weir_arena_destroy ended the arena. */
    WEIR_TRACE_SET = 28,         /**< name text, value text: the program set an option while weir was in use. */
    WEIR_TRACE_FORGET = 29,      /**< device, as weir_device_forget. */
    WEIR_TRACE_RELABEL = 30,     /**< address. The block has the current label, as if from its allocation. */

    /* More facts. */
    WEIR_TRACE_PROCESS = 32,    /**< The MPI rank plus one, or 0 for none, and the host's name as text. */
    WEIR_TRACE_DEVICE_BUS = 33, /**< device, and as text its PCI address, which is the same for every process. */
    /** module, path text, build id text in hexadecimal. With no build id, the next two tell the file: its bytes, and
     * its time of modification in nanoseconds. */
    WEIR_TRACE_MODULE = 34,
    /** stack, list: for each frame from the innermost, a module and an address in its file, within the call. */
    WEIR_TRACE_ADDRESSES = 35,
    /** stack, the caller's stack, function text, file text, line, and 1 for a frame that only passes a request on. It
     * defines a stack by names, one frame at a time. */
    WEIR_TRACE_FRAME = 36
} weir_trace_record;

#endif
