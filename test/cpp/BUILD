load("//tools:rules.bzl", "CXXOPTS", "CXX_LINKOPTS")

cc_test(
    name = "header_test",
    srcs = ["header_test.cpp"],
    args = [
        "--timeout=240",
        "--jobs=2",
    ],
    copts = CXXOPTS + [
        "-O0",
        "-U_FORTIFY_SOURCE",
        "-Wno-pedantic",
    ],
    linkopts = CXX_LINKOPTS,
    linkstatic = True,
    deps = [
        "//test/fake",
        "//test/support:gpu",
    ],
)
