load("//tools:rules.bzl", "weir_layer")

weir_layer(name = "config")

filegroup(
    name = "for_preload",
    srcs = [
        "launcher.c",
        "launcher.h",
    ],
    visibility = ["//preload:__pkg__"],
)
