load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "flaws",
    srcs = ["flaws.c"],
    hdrs = ["flaws.h"],
    copts = COPTS,
    visibility = ["//test/fuzz:__pkg__"],
    deps = ["//cli/trace"],
)

weir_test(
    name = "readers_test",
    srcs = glob([
        "*_test.c",
        "reading.*",
    ]),
    data = glob([
        "snapshot*",
        "*.weir",
    ]),
    tags = ["notsan"],
    deps = [
        ":flaws",
        "//cli/convert",
        "//cli/trace",
    ],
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

exports_files(["snapshot.json"])
