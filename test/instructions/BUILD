load("//tools:rules.bzl", "COPTS")

# These need valgrind's headers, so only tools/test_instructions.sh builds them.
cc_binary(
    name = "count",
    srcs = [
        "count.c",
        "counting.h",
    ],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        "//:weir",
        "//bench:workloads",
        "//cli/trace",
    ],
)

cc_binary(
    name = "scaling",
    testonly = True,
    srcs = [
        "counting.h",
        "scaling.c",
    ],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        "//:weir",
        "//test/fake",
    ],
)

cc_binary(
    name = "preloaded",
    testonly = True,
    srcs = [
        "counting.h",
        "preloaded.c",
    ],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        "//bench:workloads",
        "//cli/trace",
        "//test/fake",
    ],
)
