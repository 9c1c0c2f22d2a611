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
    tags = ["notsan"],
    deps = ["//cli/replay:pass"],
)

weir_test(
    name = "ladder_test",
    srcs = ["ladder_test.c"],
    tags = ["notsan"],
    deps = ["//cli/replay:ladder"],
)

weir_test(
    name = "pass_test",
    srcs = ["pass_test.c"],
    deps = [
        ":script",
        "//cli/replay:pass",
        "//cli/trace",
        "//test/fake",
    ],
)

sh_test(
    name = "fit_test",
    srcs = ["fit_test.sh"],
    data = [
        "//bench:harder_traces",
        "//bench:traces",
        "//cli:weir",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)

sh_test(
    name = "replay_test",
    srcs = ["replay_test.sh"],
    data = [
        "//bench:traces",
        "//cli:weir",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
