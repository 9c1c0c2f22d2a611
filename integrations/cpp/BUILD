load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools:rules.bzl", "CXXOPTS", "CXX_LINKOPTS")

filegroup(
    name = "headers",
    srcs = glob(["include/weir/*.hpp"]),
    visibility = ["//visibility:public"],
)

# Its user supplies Thrust, CCCL or RMM.
cc_library(
    name = "cpp",
    hdrs = [":headers"],
    includes = ["include"],
    visibility = ["//visibility:public"],
    deps = ["//:weir"],
)

cc_test(
    name = "owners",
    srcs = ["examples/owners.cpp"],
    copts = CXXOPTS,
    linkopts = CXX_LINKOPTS,
    deps = ["//:weir"],
)
