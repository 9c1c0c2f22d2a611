load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

STAND_IN = [
    "//test/fake/hip",
    "//test/support:gpu_hip",
]

# The backend suite on each ROCm. The sanitizers get the one with the most paths of its own.
[weir_test(
    name = "rocm_%d_%d_test" % (major, minor),
    srcs = ["runtime_test.c"],
    env = {"FAKE_HIP_VERSION": str(major * 10000000 + minor * 100000)},
    tags = tags,
    deps = STAND_IN + ["//test/backend:suite"],
) for major, minor, tags in [
    (5, 7, []),
    (
        6,
        3,
        ["nosanitizer"],
    ),
    (
        7,
        1,
        ["nosanitizer"],
    ),
]]

weir_test(
    name = "stand_in_test",
    srcs = ["stand_in_test.c"],
    deps = STAND_IN,
)

cc_binary(
    name = "gpu_suite",
    testonly = True,
    srcs = ["runtime_test.c"],
    copts = COPTS + ["-Wno-pedantic"],
    deps = [
        "//test/backend:suite",
        "//test/support:gpu_hip",
    ],
)
