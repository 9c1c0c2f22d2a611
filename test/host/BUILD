load("//test:rules.bzl", "weir_test")

# These tests need no driver: they use the host backend, or one layer alone.
[weir_test(
    name = source[:-len(".c")],
    srcs = [source],
    env = {"WEIR_CONF": "backend=host"},
    deps = [
        "//lib/buffer",
        "//lib/heap",
    ],
) for source in glob(["*_test.c"])]
