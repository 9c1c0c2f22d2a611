sh_test(
    name = "tune_test",
    srcs = ["tune_test.sh"],
    data = [
        "//bench:traces",
        "//cli:weir",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
