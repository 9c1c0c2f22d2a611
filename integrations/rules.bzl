"""Adapters that are only a header."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def header_adapter(name):
    """Declares the library, and `headers` for installing. The user adds the solver library itself.

    Args:
      name: the folder's name.
    """
    native.filegroup(
        name = "headers",
        srcs = native.glob(["include/weir/*"]),
        visibility = ["//visibility:public"],
    )
    cc_library(
        name = name,
        hdrs = [":headers"],
        includes = ["include"],
        visibility = ["//visibility:public"],
        deps = ["//:weir"],
    )
