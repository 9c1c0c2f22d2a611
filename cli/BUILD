load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "overlap",
    srcs = ["overlap.c"],
    hdrs = ["overlap.h"],
    copts = COPTS,
    visibility = ["//test:__subpackages__"],
    deps = ["//bench:workloads"],
)

cc_binary(
    name = "weir",
    srcs = [
        "bench.c",
        "child.c",
        "child.h",
        "command.h",
        "info.c",
        "main.c",
        "replay.c",
        "run.c",
        "summary.c",
        "summary.h",
    ],
    copts = COPTS,
    data = ["//preload:libweir_preload.so"],
    # Once installed, it finds the SYCL module there.
    linkopts = ["-Wl,-rpath,$$ORIGIN/../lib"],
    visibility = ["//visibility:public"],
    deps = [
        ":overlap",
        "//:weir",
        "//bench:race",
        "//bench:workloads",
        "//preload:report",
    ],
)
