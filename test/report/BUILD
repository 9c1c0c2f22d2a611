load("//test:rules.bzl", "weir_test")

weir_test(
    name = "analysis_test",
    srcs = [
        "advice_test.c",
        "analysis_test.c",
        "script.c",
        "script.h",
    ],
    data = ["//bench:traces"],
    tags = ["notsan"],
    deps = [
        "//cli/report",
        "//cli/trace",
    ],
)

sh_test(
    name = "command_test",
    srcs = ["command_test.sh"],
    data = [
        "//bench:traces",
        "//cli:weir",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
