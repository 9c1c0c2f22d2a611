package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = ["include/weir/hypre.h"],
)

cc_library(
    name = "hypre",
    hdrs = [":headers"],
    includes = ["include"],
    deps = ["//:weir"],
)
