load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

filegroup(
    name = "traces",
    srcs = glob(["traces/*.csv"]),
)

# Apart from the others, since the race takes every trace in their folder.
filegroup(
    name = "fit_traces",
    srcs = glob(["traces/fit/*.csv"]),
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

cc_library(
    name = "race",
    srcs = glob(
        ["*.c"],
        exclude = [
            "support.c",
            "workload.c",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "plugin.h",
            "support.h",
            "workload.h",
        ],
    ),
    copts = COPTS,
    deps = [
        ":plugin",
        ":workloads",
        "//:weir",
    ],
)

# What `weir bench` does around the race: it starts the peers, judges the targets and prints the figures.
cc_library(
    name = "runner",
    srcs = glob(["runner/*.c"]),
    hdrs = glob(["runner/*.h"]),
    copts = COPTS,
    deps = [
        ":race",
        ":workloads",
        "//:weir",
        "//cli:command",
    ],
)
