sh_test(
    name = "csv_test",
    srcs = ["csv_test.sh"],
    data = [
        "//bench:traces",
        "//cli:weir",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)
