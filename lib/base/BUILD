load("//tools:rules.bzl", "weir_layer")

weir_layer(name = "base")

filegroup(
    name = "for_preload",
    srcs = [
        "clock.h",
        "common.h",
        "output.c",
        "output.h",
        "sanitizer.h",
        "utf8.c",
        "utf8.h",
    ],
    visibility = ["//preload:__pkg__"],
)

exports_files(
    ["utf8.h"],
    visibility = ["//bench:__pkg__"],
)
