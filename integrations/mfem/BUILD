package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = ["include/weir/mfem.hpp"],
)

cc_library(
    name = "mfem",
    hdrs = [":headers"],
    includes = ["include"],
    deps = ["//:weir"],
)
