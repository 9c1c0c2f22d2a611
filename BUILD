load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//packaging:links.bzl", "library_link", "script_link")

HEADERS = glob([
    "include/weir/*.h",
    "include/weir/*.hpp",
])

cc_library(
    name = "headers",
    hdrs = glob(["include/weir/*.h"]),
    includes = ["include"],
    visibility = [
        "//bench:__pkg__",
        "//integrations/kokkos:__pkg__",
        "//lib:__subpackages__",
        "//preload:__pkg__",
    ],
)

cc_library(
    name = "weir",
    hdrs = HEADERS,
    includes = ["include"],
    linkopts = [
        "-pthread",
        "-ldl",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = ["//lib/api"],
)

cc_binary(
    name = "libweir.so.0",
    linkopts = [
        "-Wl,--version-script=$(location weir.lds)",
        "-Wl,-soname,libweir.so.0",
        # The driver and exiting threads hold callbacks into it, so dlclose must leave it mapped.
        "-Wl,-z,nodelete",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "weir.lds",
        ":weir",
    ],
)

library_link(
    name = "libweir.so",
    library = ":libweir.so.0",
    visibility = ["//visibility:public"],
)

filegroup(
    name = "docs",
    srcs = glob([
        "docs/*.md",
        "docs/*.png",
        "docs/*.svg",
    ]),
    visibility = [
        "//packaging:__pkg__",
        "//test:__subpackages__",
    ],
)

filegroup(
    name = "public_headers",
    srcs = HEADERS,
    visibility = ["//visibility:public"],
)

script_link(
    name = "install",
    data = ":release",
    script = "//packaging:install.sh",
)

alias(
    name = "release",
    actual = "//packaging:release",
)

exports_files([
    "CHANGELOG.md",
    "LICENSE",
    "README.md",
    "VERSION",
])
