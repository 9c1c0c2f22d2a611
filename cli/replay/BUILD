load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "player",
    srcs = ["player.c"],
    hdrs = ["player.h"],
    copts = COPTS,
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli/trace",
    ],
)

cc_library(
    name = "overlap",
    srcs = ["overlap.c"],
    hdrs = ["overlap.h"],
    copts = COPTS,
    deps = ["//bench:workloads"],
)

cc_library(
    name = "replay",
    srcs = ["replay.c"],
    copts = COPTS,
    deps = [
        ":overlap",
        "//bench:workloads",
        "//cli:command",
    ],
)
