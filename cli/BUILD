load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "command",
    srcs = [
        "command.c",
        "output.c",
        "progress.c",
        "text.c",
    ],
    hdrs = [
        "command.h",
        "output.h",
        "progress.h",
        "text.h",
    ],
    copts = COPTS,
    linkopts = ["-ljansson"],
    visibility = [
        "//bench:__pkg__",
        "//cli:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        "//:weir",
        "//bench:workloads",
    ],
)

cc_library(
    name = "summary",
    srcs = ["summary.c"],
    hdrs = ["summary.h"],
    copts = COPTS,
    visibility = ["//test:__subpackages__"],
    deps = [
        ":command",
        "//preload:report",
    ],
)

cc_binary(
    name = "weir",
    srcs = [
        "bench.c",
        "child.c",
        "child.h",
        "info.c",
        "main.c",
        "meeting.c",
        "meeting.h",
        "run.c",
    ],
    copts = COPTS,
    data = [
        "//:libweir.so",
        "//bench:weir_bench_guest",
        "//integrations/kokkos:libweir_kokkos.so",
        "//preload:libweir_preload.so",
    ],
    # Once installed, it finds the SYCL module there.
    linkopts = ["-Wl,-rpath,$$ORIGIN/../lib"],
    visibility = ["//visibility:public"],
    deps = [
        ":command",
        ":summary",
        "//:weir",
        "//bench:runner",
        "//bench:workloads",
        "//cli/convert",
        "//cli/replay",
        "//cli/replay:fit",
        "//cli/report",
        "//cli/trace",
        "//cli/tune",
        "//preload:report",
    ],
)

exports_files(["weir.1.in"])
