load("//test:rules.bzl", "weir_test")

weir_test(
    name = "readers_test",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    data = glob([
        "snapshot*",
        "*.weir",
    ]),
    tags = ["notsan"],
    deps = ["//cli/trace"],
)

sh_test(
    name = "convert_test",
    srcs = ["convert_test.sh"],
    data = [
        "version1.csv",
        "version1.weir",
        "//bench:traces",
        "//cli:weir",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
