load("//tools:rules.bzl", "COPTS")
load(":rules.bzl", "cuda_example")

[cc_test(
    name = name,
    srcs = [name + ".c"],
    copts = COPTS,
    deps = ["//:weir"],
) for name in ("halo", "quickstart")]

cuda_example(
    name = "solver",
    hdrs = [
        "multigrid.cuh",
        "vector.cuh",
    ],
)

cuda_example(name = "jacobi")

exports_files([
    "halo.c",
    "quickstart.c",
])
