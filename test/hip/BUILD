load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

STAND_IN = [
    "//test/fake/hip",
    "//test/support:gpu_hip",
]

# The backend suite on each ROCm, with shorter loops than on CUDA.
# The sanitizers get the one with the most paths of its own.
[weir_test(
    name = "rocm_%d_%d_test" % (major, minor),
    srcs = ["runtime_test.c"],
    env = {
        "FAKE_HIP_VERSION": str(major * 10000000 + minor * 100000),
        "WEIR_TEST_STEPS": "1200",
    },
    tags = tags,
    deps = STAND_IN + ["//test/backend:suite"],
) for major, minor, tags in [
    (
        5,
        7,
        ["notsan"],
    ),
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
    deps = STAND_IN + ["//lib/backend"],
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

weir_test(
    name = "loader_test",
    srcs = ["loader_test.c"],
    data = [
        "//lib/backend:hip_calls.def",
        "//test/fake:libcuda.so.1",
        "//test/fake/hip:libamdhip64.so",
    ],
    linkopts = ["-Wl,--wrap=dlopen"],
)

# tools/test_hip.sh runs this with a real compiler.
cc_binary(
    name = "kernels_check",
    testonly = True,
    srcs = ["kernels_check.c"],
    copts = COPTS + ["-Wno-pedantic"],
    deps = ["//test/support:gpu_hip"],
)
