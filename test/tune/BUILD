load("//tools:rules.bzl", "COPTS")

cc_binary(
    name = "program",
    testonly = True,
    srcs = ["program.c"],
    copts = COPTS,
    deps = ["//:weir"],
)

sh_test(
    name = "tune_test",
    srcs = ["tune_test.sh"],
    data = [
        ":program",
        "//bench:traces",
        "//cli:weir",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["nosanitizer"],
)
