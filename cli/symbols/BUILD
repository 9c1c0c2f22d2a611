load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "symbols",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkopts = [
        "-ldw",
        "-liberty",
    ],
    visibility = [
        "//cli:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        "//bench:workloads",
        "//cli:command",
        "//cli/trace",
    ],
)
