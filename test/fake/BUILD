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
        "//lib/backend:cuda_calls.def",
        "//lib/backend:cuda_constants.def",
        "//lib/backend:cuda_types.h",
    ],
)

cc_binary(
    name = "libcuda.so.1",
    srcs = glob(["*.c"]) + [
        "cuda_state.h",
        "model.h",
    ],
    copts = COPTS,
    linkopts = [
        "-Wl,-soname,libcuda.so.1",
        "-pthread",
    ],
    linkshared = True,
    deps = [":headers"],
)

# A program that links this gets the stand-in when it opens libcuda.so.1.
cc_library(
    name = "fake",
    srcs = [":libcuda.so.1"],
    linkopts = ["-Wl,--no-as-needed"],
    deps = [":headers"],
)
