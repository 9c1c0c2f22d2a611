package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = ["include/weir/petsc.h"],
)

cc_library(
    name = "petsc",
    hdrs = [":headers"],
    includes = ["include"],
    deps = ["//:weir"],
)
