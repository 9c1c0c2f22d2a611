load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

filegroup(
    name = "traces",
    srcs = glob(["traces/*.csv"]),
)

cc_library(
    name = "workloads",
    srcs = [
        "workload.c",
    ],
    hdrs = [
        "workload.h",
    ],
    copts = COPTS,
    linkopts = ["-lm"],
)

cc_library(
    name = "race",
    srcs = [
        "buffers.c",
        "gpu.c",
        "peers.c",
        "race.c",
        "recording.c",
    ],
    hdrs = [
        "buffers.h",
        "gpu.h",
        "peers.h",
        "race.h",
        "recording.h",
    ],
    copts = COPTS,
    deps = [
        ":workloads",
        "//:weir",
    ],
)
