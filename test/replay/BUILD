load("//test:rules.bzl", "weir_test")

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
