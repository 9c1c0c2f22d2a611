load("//tools:rules.bzl", "COPTS")

HIDDEN = COPTS + ["-fvisibility=hidden"]

cc_library(
    name = "report",
    hdrs = ["report.h"],
    visibility = ["//cli:__pkg__"],
)

# Parts of the library that keep no state, and that libweir.so does not export.
cc_library(
    name = "borrowed",
    srcs = [
        "//lib/base:for_preload",
        "//lib/config:for_preload",
    ],
    copts = HIDDEN,
    linkstatic = True,
    deps = ["//:headers"],
)

cc_library(
    name = "ipc_handle",
    srcs = ["ipc_handle.c"],
    hdrs = ["ipc_handle.h"],
    copts = HIDDEN,
    linkstatic = True,
    visibility = ["//test:__subpackages__"],
)

# It links libweir.so, so that a program which does too has one set of arenas.
cc_library(
    name = "shared_weir",
    srcs = ["//:libweir.so.0"],
    visibility = ["//test:__subpackages__"],
    deps = ["//:headers"],
)

cc_library(
    name = "dlsym",
    srcs = [
        "call.h",
        "dlsym.c",
        "linkage.h",
        "symbols.h",
    ],
    # Its tail call is no mere optimisation, and it runs before a sanitizer has started.
    copts = HIDDEN + [
        "-O2",
        "-foptimize-sibling-calls",
        "-fno-sanitize=all",
    ],
    linkstatic = True,
    deps = ["//:headers"],
    alwayslink = True,
)

cc_library(
    name = "functions",
    textual_hdrs = glob(["*.def"]),
    visibility = ["//test:__subpackages__"],
)

cc_binary(
    name = "libweir_preload.so",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [
            "dlsym.c",
            "ipc_handle.*",
            "report.h",
        ],
    ),
    copts = HIDDEN,
    linkopts = [
        "-Wl,-soname,libweir_preload.so",
        "-Wl,-Bsymbolic-functions",
        # Beside it when installed, and one folder up in bazel-bin.
        "-Wl,-rpath,$$ORIGIN:$$ORIGIN/..",
        "-pthread",
        "-ldl",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        ":borrowed",
        ":dlsym",
        ":functions",
        ":ipc_handle",
        ":report",
        ":shared_weir",
    ],
)

exports_files(
    glob(["*.def"]),
    visibility = ["//test:__subpackages__"],
)
