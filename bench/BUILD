load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

filegroup(
    name = "traces",
    srcs = glob(["traces/*.csv"]),
)

# The race reports these apart from the others.
filegroup(
    name = "harder_traces",
    srcs = glob(["traces/harder/*.csv"]),
)

cc_library(
    name = "workloads",
    srcs = [
        "support.c",
        "workload.c",
    ],
    hdrs = [
        "support.h",
        "workload.h",
    ],
    copts = COPTS,
    linkopts = ["-lm"],
)

cc_library(
    name = "plugin",
    hdrs = ["plugin.h"],
)

# What runs in an allocator's process. It calls weir only through the table of library.h, so the guest can do without.
HEAT = [
    "courses",
    "gpu",
    "heat",
    "library",
    "pass",
    "peers",
    "process",
    "race",
    "team",
    "threads",
]

cc_library(
    name = "heat",
    srcs = [name + ".c" for name in HEAT] + ["//lib/base:utf8.h"],
    hdrs = [name + ".h" for name in HEAT],
    copts = COPTS,
    linkopts = [
        "-pthread",
        "-ldl",
    ],
    linkstatic = True,
    deps = [
        ":plugin",
        ":workloads",
        "//:headers",
    ],
)

cc_binary(
    name = "weir_bench_guest",
    srcs = ["guest.c"],
    copts = COPTS,
    visibility = [
        "//cli:__pkg__",
        "//packaging:__pkg__",
    ],
    deps = [":heat"],
)

EXTRAS = [
    "buffers",
    "pinning",
    "queries",
    "recording",
]

cc_library(
    name = "race",
    srcs = [name + ".c" for name in EXTRAS] + ["linked.c"],
    hdrs = [name + ".h" for name in EXTRAS],
    copts = COPTS,
    deps = [
        ":heat",
        ":workloads",
        "//:weir",
    ],
    # The linker has passed linked.c by the time that the heat asks for it.
    alwayslink = True,
)

# What `weir bench` does around the race: it starts the peers, judges the targets and prints the figures.
cc_library(
    name = "runner",
    srcs = glob(["runner/*.c"]),
    hdrs = glob(["runner/*.h"]),
    copts = COPTS,
    deps = [
        ":heat",
        ":race",
        ":workloads",
        "//:weir",
        "//cli:command",
        "//cli/replay:ladder",
    ],
)
