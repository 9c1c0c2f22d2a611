load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

package(default_testonly = True)

# Failures that users of other pools have met, which run on a real GPU too. Most others lie beside the tests of their part.
cc_library(
    name = "scenarios",
    srcs = glob(["*_test.c"]),
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    deps = ["//test/support:gpu"],
    alwayslink = True,
)

weir_test(
    name = "cuda_test",
    srcs = [],
    tags = ["notsan"],
    deps = [
        ":scenarios",
        "//test/fake",
    ],
)

cc_binary(
    name = "gpu_suite",
    # To run it on a machine with no Criterion, copy the libraries that ldd lists into lib/ beside it.
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib"],
    deps = [":scenarios"],
)
