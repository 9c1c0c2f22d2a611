load("//tools:rules.bzl", "COPTS")

cc_binary(
    name = "plugin.so",
    testonly = True,
    srcs = ["plugin.c"],
    copts = COPTS,
    linkopts = ["-ldl"],
    linkshared = True,
    deps = ["//bench:plugin"],
)

sh_test(
    name = "bench_test",
    srcs = ["bench_test.sh"],
    data = [
        ":plugin.so",
        "//bench:traces",
        "//cli:weir",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
