package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = ["include/weir/amrex.hpp"],
)

cc_library(
    name = "amrex",
    hdrs = [":headers"],
    includes = ["include"],
    deps = ["//:weir"],
)
