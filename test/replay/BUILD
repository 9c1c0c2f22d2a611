load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "script",
    testonly = True,
    srcs = ["script.c"],
    hdrs = ["script.h"],
    copts = COPTS + ["-Wno-pedantic"],
    deps = [
        "//cli/trace",
        "//test/support:checks",
    ],
)

weir_test(
    name = "player_test",
    srcs = ["player_test.c"],
    tags = ["notsan"],
    deps = [
        ":script",
        "//cli/replay:player",
        "//test/fake",
    ],
)

weir_test(
    name = "overlap_test",
    srcs = ["overlap_test.c"],
    deps = ["//cli/replay:overlap"],
)

sh_test(
    name = "replay_test",
    srcs = ["replay_test.sh"],
    data = [
        "//bench:traces",
        "//cli:weir",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
