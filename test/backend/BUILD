load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

# These tests use only the driver's own functions, so they run on the stand-in and on a real GPU alike.

filegroup(
    name = "neutral_tests",
    testonly = True,
    srcs = glob(
        ["*_test.c"],
        exclude = ["cuda_test.c"],
    ),
    visibility = ["//test:__subpackages__"],
)

# Compiled once for every vendor and version.
cc_library(
    name = "suite",
    testonly = True,
    srcs = [":neutral_tests"],
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    visibility = ["//test:__subpackages__"],
    deps = ["//test/support:harness"],
    alwayslink = True,
)

STAND_IN = [
    "//test/fake",
    "//test/support:gpu",
]

# CUDA 12.4 has no context-wide events, and 11.2 has no stream or context ids either.
[weir_test(
    name = "cuda_%d_test" % version,
    srcs = ["cuda_test.c"],
    env = {"FAKE_CUDA_VERSION": str(version)},
    tags = [] if version == 13000 else ["nosanitizer"],
    deps = STAND_IN + [":suite"],
) for version in (13000, 12040, 11020)]

cc_binary(
    name = "gpu_suite",
    testonly = True,
    srcs = ["cuda_test.c"],
    copts = COPTS + ["-Wno-pedantic"],
    # To run it on a machine with no Criterion, copy the libraries that ldd lists into lib/ beside it.
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib"],
    deps = [
        ":suite",
        "//test/driver:facts",
        "//test/support:gpu",
    ],
)

cc_binary(
    name = "ordering_without_fences",
    testonly = True,
    srcs = ["ordering_test.c"],
    copts = COPTS + ["-Wno-pedantic"],
    deps = STAND_IN + ["//test/support:no_fences"],
)

sh_test(
    name = "race_check_can_fail_test",
    srcs = ["race_check_can_fail_test.sh"],
    args = ["$(location :ordering_without_fences)"],
    data = [":ordering_without_fences"],
    tags = ["nosanitizer"],
)
