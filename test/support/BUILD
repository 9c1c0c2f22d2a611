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

# The part of the GPU harness that knows no vendor. A program also links one vendor's side of gpu_vendor.h.
cc_library(
    name = "harness",
    srcs = ["gpu.c"],
    hdrs = [
        "gpu.h",
        "gpu_devices.h",
        "gpu_vendor.h",
    ],
    copts = COPTS,
    linkstatic = True,
    deps = [":checks"],
    alwayslink = True,
)

cc_library(
    name = "gpu",
    srcs = [
        "gpu_cuda.c",
        "kernels.h",
    ],
    hdrs = ["gpu_cuda.h"],
    copts = COPTS,
    linkstatic = True,
    deps = [
        ":harness",
        "//test/fake:headers",
    ],
    alwayslink = True,
)

cc_library(
    name = "no_graphs",
    srcs = ["gpu_no_graphs.c"],
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    deps = [":harness"],
    alwayslink = True,
)

cc_library(
    name = "gpu_hip",
    srcs = [
        "gpu_hip.c",
        "hip_kernels.c",
    ],
    hdrs = [
        "gpu_hip.h",
        "hip_kernels.h",
    ],
    copts = COPTS,
    linkstatic = True,
    deps = [
        ":harness",
        ":no_graphs",
        "//test/fake/hip:headers",
    ],
    alwayslink = True,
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

exports_files(["expect.sh"])
