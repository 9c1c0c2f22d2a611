load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

package(default_testonly = True)

cc_library(
    name = "fault",
    srcs = [
        "driver_resources.c",
        "fault.c",
        "host_memory.c",
        "turns.c",
    ],
    hdrs = ["fault.h"],
    copts = COPTS + ["-Wno-pedantic"],
    linkopts = ["-Wl,--wrap=" + name for name in [
        "aligned_alloc",
        "calloc",
        "clock_gettime",
        "free",
        "malloc",
        "mmap",
        "munmap",
        "open_memstream",
        "pthread_create",
        "realloc",
        "weir_backend_open",
    ]],
    linkstatic = True,
    deps = [
        "//lib/backend",
        "//test/fake:headers",
        "//test/support:harness",
    ],
    alwayslink = True,
)

# Compiled once for both vendors.
cc_library(
    name = "episodes",
    srcs = [
        "blocks.c",
        "buffers.c",
        "buffers_test.c",
        "capture_test.c",
        "memory_test.c",
        "program.c",
        "program.h",
        "streams_test.c",
    ],
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    deps = [
        ":fault",
        "//lib/base",
    ],
    alwayslink = True,
)

STAND_INS = {
    "cuda": [
        "//test/fake",
        "//test/support:gpu",
    ],
    "rocm": [
        "//test/fake/hip",
        "//test/support:gpu_hip",
    ],
}

[weir_test(
    name = vendor + "_test",
    srcs = [],
    tags = ["notsan"],
    deps = [":episodes"] + stand_in,
) for vendor, stand_in in STAND_INS.items()]

[weir_test(
    name = vendor + "_preload_test",
    srcs = ["preload_test.c"],
    env = {"LD_LIBRARY_PATH": "."},
    tags = ["notsan"],
    deps = [
        ":fault",
        ":preloaded",
    ] + stand_in,
) for vendor, stand_in in STAND_INS.items()]

# Linked ahead of the driver, it acts as with LD_PRELOAD.
cc_library(
    name = "preloaded",
    srcs = ["//preload:libweir_preload.so"],
    data = ["//:libweir.so"],
)
