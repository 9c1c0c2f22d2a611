load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

weir_test(
    name = "figures_test",
    srcs = ["figures_test.c"],
    deps = [
        "//test/fake",
        "//test/support:gpu",
    ],
)

cc_binary(
    name = "nvtx_program",
    testonly = True,
    srcs = ["nvtx_program.c"],
    copts = COPTS,
    deps = ["//:weir"],
)

sh_test(
    name = "nvtx_test",
    srcs = ["nvtx_test.sh"],
    data = [
        "nvtx_tool.c",
        ":nvtx_program",
        "//test/fake:libcuda.so.1",
    ],
    tags = ["notsan"],
)

weir_test(
    name = "print_test",
    srcs = ["print_test.c"],
    data = ["//:docs"],
    env = {"WEIR_CONF": "backend=host,emulate.devices=2"},
    linkopts = ["-ljansson"],
    deps = [
        "//lib/api",
        "//lib/base",
    ],
)
