load("//tools:rules.bzl", "COPTS")

package(
    default_testonly = True,
    default_visibility = ["//test:__subpackages__"],
)

cc_library(
    name = "headers",
    hdrs = ["hip_api.h"],
    textual_hdrs = [
        "hip_extra_calls.def",
        "hip_extra_constants.def",
        "//lib/backend:hip_calls.def",
        "//lib/backend:hip_constants.def",
        "//lib/backend:hip_types.h",
    ],
    deps = ["//test/fake:headers"],
)

# FAKE_HIP_VERSION chooses the version, as in 60300000 for ROCm 6.3, and FAKE_HIP_DEVICES the number of devices.
cc_binary(
    name = "libamdhip64.so",
    srcs = glob(["*.c"]) + ["hip_state.h"],
    copts = COPTS,
    linkopts = [
        "-Wl,-soname,libamdhip64.so",
        "-Wl,-Bsymbolic-functions",
        "-pthread",
    ],
    linkshared = True,
    deps = [
        ":headers",
        "//test/fake:model",
    ],
)

# A program that links this has the stand-in loaded, so weir takes it for the program's own runtime.
cc_library(
    name = "hip",
    srcs = [":libamdhip64.so"],
    linkopts = ["-Wl,--no-as-needed"],
    deps = [":headers"],
)
