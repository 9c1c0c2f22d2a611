load("//tools:rules.bzl", "COPTS")

package(
    default_testonly = True,
    default_visibility = ["//test:__subpackages__"],
)

cc_library(
    name = "headers",
    hdrs = [
        "cuda_api.h",
        "fake.h",
    ],
    textual_hdrs = [
        "cuda_extra_calls.def",
        "cuda_mpi_calls.def",
        "//lib/backend:cuda_calls.def",
        "//lib/backend:cuda_constants.def",
        "//lib/backend:cuda_types.h",
    ],
)

filegroup(
    name = "declarations",
    srcs = ["cuda_api.h"] + glob(["*.def"]),
)

# The GPU itself, which each vendor's face links.
cc_library(
    name = "model",
    srcs = glob(
        ["*.c"],
        exclude = [
            "cuda_*.c",
            "nvml.c",
        ],
    ),
    hdrs = [
        "fake.h",
        "model.h",
    ],
    copts = COPTS,
    linkstatic = True,
    alwayslink = True,
)

cc_binary(
    name = "libcuda.so.1",
    srcs = glob(["cuda_*.c"]) + ["cuda_state.h"],
    copts = COPTS,
    linkopts = [
        "-Wl,-soname,libcuda.so.1",
        "-Wl,-Bsymbolic-functions",
        "-Wl,-z,nodelete",
        "-pthread",
    ],
    linkshared = True,
    deps = [
        ":headers",
        ":model",
    ],
)

# A program that links this gets the stand-in when it opens libcuda.so.1.
cc_library(
    name = "fake",
    srcs = [":libcuda.so.1"],
    linkopts = ["-Wl,--no-as-needed"],
    deps = [":headers"],
)

cc_binary(
    name = "libnvidia-ml.so.1",
    srcs = ["nvml.c"],
    copts = COPTS,
    linkshared = True,
)
