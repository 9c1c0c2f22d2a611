load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "player",
    srcs = [
        "figures.c",
        "player.c",
    ],
    hdrs = [
        "figures.h",
        "player.h",
        "scramble.h",
    ],
    copts = COPTS,
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli:command",
        "//cli/trace",
    ],
)

cc_library(
    name = "ladder",
    srcs = ["ladder.c"],
    hdrs = ["ladder.h"],
    copts = COPTS,
    visibility = [
        "//bench:__pkg__",
        "//cli:__subpackages__",
        "//test:__subpackages__",
    ],
)

cc_library(
    name = "fit",
    srcs = ["fit.c"],
    hdrs = ["fit.h"],
    copts = COPTS,
    deps = [
        ":ladder",
        ":player",
        "//cli:command",
        "//cli/trace",
    ],
)

cc_library(
    name = "pass",
    srcs = [
        "crew.c",
        "overlap.c",
        "pass.c",
        "stretch.c",
    ],
    hdrs = [
        "crew.h",
        "overlap.h",
        "pass.h",
        "stretch.h",
    ],
    copts = COPTS,
    deps = [
        ":player",
        "//bench:workloads",
        "//cli:command",
    ],
)

cc_library(
    name = "replay",
    srcs = [
        "findings.c",
        "findings.h",
        "footprint.c",
        "footprint.h",
        "replay.c",
    ],
    copts = COPTS,
    deps = [
        ":fit",
        ":pass",
        ":player",
        "//cli:command",
    ],
)
