load("//tools:rules.bzl", "COPTS")
load(":rules.bzl", "cuda_example")

[cc_test(
    name = source[:-len(".c")],
    srcs = [source],
    copts = COPTS,
    deps = ["//:weir"],
) for source in glob(["*.c"])]

cuda_example(
    name = "solver",
    hdrs = [
        "captured.cuh",
        "multigrid.cuh",
        "vector.cuh",
    ],
)

cuda_example(name = "jacobi")

cuda_example(name = "overrun")

cuda_example(
    name = "nccl",
    libraries = "-lnccl",
)

exports_files([
    "halo.c",
    "quickstart.c",
])
