load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "convert",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    visibility = [
        "//cli:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli:command",
        "//cli/symbols",
        "//cli/trace",
    ],
)
