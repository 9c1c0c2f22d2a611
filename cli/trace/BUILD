load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "trace",
    hdrs = ["trace.h"],
    copts = COPTS,
    deps = ["//:weir"],
)

cc_library(
    name = "convert",
    srcs = ["convert.c"],
    copts = COPTS,
    deps = ["//cli:command"],
)
