package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = ["include/weir/umpire.hpp"],
)

cc_library(
    name = "umpire",
    hdrs = [":headers"],
    includes = ["include"],
    deps = ["//:weir"],
)
