load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "tune",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = COPTS,
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli:command",
        "//cli/replay:ladder",
        "//cli/replay:player",
        "//cli/trace",
    ],
)
