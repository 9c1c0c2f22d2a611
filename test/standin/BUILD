load("//test:rules.bzl", "weir_test")

# These tests need the stand-in's controls: its capacity, its devices, its counters or its failures.
[weir_test(
    name = source[:-len(".c")],
    srcs = [source],
    deps = [
        "//lib/backend",
        "//test/fake",
        "//test/support:gpu",
    ],
) for source in glob(["*_test.c"])]

weir_test(
    name = "several_hip_devices_test",
    srcs = ["several_devices_test.c"],
    deps = [
        "//test/fake/hip",
        "//test/support:gpu_hip",
    ],
)
