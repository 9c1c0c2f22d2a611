load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

# The CUDA backend's operations, called directly, and what the stand-in claims about them. These run on a GPU too.
cc_library(
    name = "facts",
    testonly = True,
    srcs = glob(["*_facts_test.c"]) + ["shared.c"],
    hdrs = ["shared.h"],
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    visibility = ["//test:__subpackages__"],
    deps = [
        "//lib/backend",
        "//lib/stream",
        "//test/support:gpu",
    ],
    alwayslink = True,
)

weir_test(
    name = "driver_test",
    srcs = glob(
        ["*_test.c"],
        exclude = ["*_facts_test.c"],
    ) + ["reports.h"],
    tags = ["notsan"],
    deps = [
        ":facts",
        "//test/fake",
    ],
)
