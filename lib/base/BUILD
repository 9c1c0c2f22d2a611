load("//tools:rules.bzl", "weir_layer")

weir_layer(name = "base")

filegroup(
    name = "for_preload",
    srcs = [
        "common.h",
        "output.c",
        "output.h",
    ],
    visibility = ["//preload:__pkg__"],
)
