load("//test:rules.bzl", "weir_test")

exports_files(["names.txt"])

weir_test(
    name = "promises_test",
    srcs = ["promises_test.c"],
    data = [
        "names.txt",
        "version1.ini",
        "//:VERSION",
    ],
    tags = ["notsan"],
)
