load("//tools:rules.bzl", "weir_layer")

weir_layer(name = "backend")

exports_files(
    [
        "cuda_calls.def",
        "cuda_constants.def",
        "cuda_types.h",
        "hip_calls.def",
        "hip_constants.def",
        "hip_types.h",
    ],
    visibility = [
        "//preload:__pkg__",
        "//test:__subpackages__",
    ],
)
