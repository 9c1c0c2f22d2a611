cc_library(
    name = "headers",
    hdrs = glob(["include/weir/*.h"]),
    includes = ["include"],
    visibility = ["//lib:__subpackages__"],
)

cc_library(
    name = "weir",
    hdrs = glob(["include/weir/*.h"]),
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
    name = "libweir.so",
    linkopts = [
        "-Wl,--version-script=$(location weir.lds)",
        "-Wl,-soname,libweir.so",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "weir.lds",
        ":weir",
    ],
)

filegroup(
    name = "docs",
    srcs = glob(["docs/*.md"]),
    visibility = ["//test:__subpackages__"],
)

filegroup(
    name = "public_headers",
    srcs = glob(["include/weir/*.h"]),
    visibility = ["//visibility:public"],
)

exports_files(["README.md"])
