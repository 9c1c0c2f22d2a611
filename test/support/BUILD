load("//tools:rules.bzl", "COPTS")

package(
    default_testonly = True,
    default_visibility = ["//test:__subpackages__"],
)

cc_library(
    name = "checks",
    srcs = [
        "checks.c",
        "criterion_under_tsan.c",
        "main.c",
    ],
    hdrs = ["checks.h"],
    copts = COPTS + ["-Wno-pedantic"],
    linkopts = [
        "-lcriterion",
        # Nothing refers to the sections that list the tests.
        "-Wl,--no-gc-sections",
    ],
    linkstatic = True,
    deps = ["//:weir"],
    alwayslink = True,
)

cc_library(
    name = "gpu",
    srcs = [
        "gpu.c",
        "kernels.h",
    ],
    hdrs = ["gpu.h"],
    copts = COPTS,
    linkstatic = True,
    deps = [
        ":checks",
        "//test/fake:headers",
    ],
)

# Makes weir believe that every fence has passed. Only the test of the race check links it.
cc_library(
    name = "no_fences",
    srcs = ["no_fences.c"],
    copts = COPTS,
    linkopts = ["-Wl,--wrap=weir_backend_open"],
    linkstatic = True,
    deps = ["//lib/backend"],
    alwayslink = True,
)
