load("//tools:rules.bzl", "CXXOPTS", "CXX_LINKOPTS")

# See tools/test_jemalloc.sh.
cc_binary(
    name = "liblate.so",
    testonly = True,
    srcs = ["late_library.cpp"],
    copts = CXXOPTS,
    linkopts = CXX_LINKOPTS,
    linkshared = True,
)
