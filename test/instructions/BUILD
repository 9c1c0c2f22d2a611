load("//tools:rules.bzl", "COPTS")

# Needs valgrind's headers, so only tools/test_instructions.sh builds it.
cc_binary(
    name = "count",
    srcs = ["count.c"],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli/trace",
    ],
)
