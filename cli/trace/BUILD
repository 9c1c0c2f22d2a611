load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "trace",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkopts = ["-lz"],
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli:command",
    ],
)
