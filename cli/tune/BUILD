load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "tune",
    srcs = ["tune.c"],
    copts = COPTS,
    deps = ["//cli:command"],
)
