load("//test:rules.bzl", "weir_test")

weir_test(
    name = "owners_test",
    srcs = glob(["*_test.c"]),
    data = ["//test/readers:snapshot.json"],
    env = {"WEIR_CONF": "backend=host"},
    tags = ["notsan"],
    deps = [
        "//cli/report",
        "//cli/symbols",
        "//cli/trace",
    ],
)

sh_test(
    name = "stacks_test",
    srcs = ["stacks_test.sh"],
    data = [
        "device.h",
        "fields.cpp",
        "grid.f90",
        "plugins.c",
        "solver.c",
        "//:public_headers",
        "//cli:weir",
        "//packaging:libweir.a",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["nosanitizer"],
)
