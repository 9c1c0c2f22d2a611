load("//test:rules.bzl", "weir_test")

weir_test(
    name = "figures_test",
    srcs = ["figures_test.c"],
    deps = [
        "//test/fake",
        "//test/support:gpu",
    ],
)
