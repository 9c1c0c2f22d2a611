load("//test:rules.bzl", "weir_test")

weir_test(
    name = "recording_test",
    srcs = glob(["*_test.c"]),
    env = {"WEIR_CONF": "backend=host"},
    deps = [
        "//cli/replay:player",
        "//cli/trace",
        "//lib/trace",
    ],
)
