load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

cc_library(
    name = "suite",
    testonly = True,
    srcs = [
        "findings.c",
        "memory_test.c",
        "promises_test.c",
    ],
    hdrs = ["findings.h"],
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    deps = ["//test/support:gpu"],
    alwayslink = True,
)

weir_test(
    name = "checks_test",
    srcs = ["stand_in_test.c"],
    deps = [
        ":suite",
        "//test/fake",
    ],
)

cc_binary(
    name = "gpu_suite",
    testonly = True,
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib"],
    deps = [":suite"],
)

sh_test(
    name = "tools_test",
    srcs = ["tools_test.sh"],
    data = [
        "faulty_program.c",
        "sanitizer_tool.c",
        "//:libweir.so",
        "//:libweir.so.0",
        "//:public_headers",
        "//test/fake:libcuda.so.1",
    ],
    tags = ["nosanitizer"],
)
