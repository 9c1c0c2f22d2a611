load("//test:rules.bzl", "weir_test")

weir_test(
    name = "dbcsr_test",
    srcs = ["dbcsr_test.c"],
    deps = [
        "//integrations/dbcsr",
        "//test/fake",
        "//test/support:gpu",
    ],
)

sh_test(
    name = "exports_test",
    srcs = ["exports_test.sh"],
    args = ["$(location //integrations/dbcsr:libweir_dbcsr.so)"],
    data = ["//integrations/dbcsr:libweir_dbcsr.so"],
    tags = ["nosanitizer"],
)
