load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

package(default_testonly = True)

cc_library(
    name = "scene",
    srcs = ["scene.c"],
    hdrs = ["scene.h"],
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    deps = [
        "//test/fake",
        "//test/support:gpu",
    ],
)

# One for each of weir's promises. Their threads take turns, which leaves TSan nothing to find.
[weir_test(
    name = source[:-len(".c")],
    srcs = [source],
    tags = ["notsan"],
    deps = [":scene"],
) for source in glob(["*_test.c"])]
