load("//tools:rules.bzl", "COPTS")

package(default_visibility = [
    "//cli:__subpackages__",
    "//test:__subpackages__",
])

# In the order that embed.sh takes them. A script comes after those that it imports.
PAGE = [
    "page/page.html",
    "page/page.css",
    "page/text.js",
    "page/elements.js",
    "page/tables.js",
    "page/axes.js",
    "page/timeline.js",
    "page/map.js",
    "page/moment.js",
    "page/sizes.js",
    "page/flame.js",
    "page/owners.js",
    "page/page.js",
]

genrule(
    name = "page_text",
    srcs = ["page/embed.sh"] + PAGE,
    outs = ["page_text.c"],
    cmd = "bash $(SRCS) >$@",
)

cc_library(
    name = "report",
    srcs = glob(["*.c"]) + [":page_text"],
    hdrs = glob(["*.h"]),
    copts = COPTS,
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli:command",
        "//cli/replay:fit",
        "//cli/replay:player",
        "//cli/symbols",
        "//cli/trace",
    ],
)
