load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//tools:rules.bzl", "COPTS")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = ["include/weir/dbcsr.h"],
)

cc_library(
    name = "dbcsr",
    srcs = ["dbcsr.c"],
    hdrs = [":headers"],
    copts = COPTS,
    includes = ["include"],
    linkstatic = True,
    deps = ["//:weir"],
    alwayslink = True,
)

cc_library(
    name = "weir_headers",
    hdrs = ["//:public_headers"],
    strip_include_prefix = "/include",
    visibility = ["//visibility:private"],
)

# It links the shared weir, so that a program which uses both has one set of arenas.
cc_binary(
    name = "libweir_dbcsr.so",
    srcs = [
        "dbcsr.c",
        ":headers",
        "//:libweir.so.0",
    ],
    copts = COPTS,
    includes = ["include"],
    linkopts = [
        "-Wl,-soname,libweir_dbcsr.so",
        "-Wl,-rpath,$$ORIGIN",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    deps = [":weir_headers"],
)

cc_test(
    name = "example",
    srcs = ["example.c"],
    copts = COPTS,
    deps = [":dbcsr"],
)
