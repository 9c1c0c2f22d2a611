load("//tools:rules.bzl", "COPTS")

cc_test(
    name = "quickstart",
    srcs = ["quickstart.c"],
    copts = COPTS,
    deps = ["//:weir"],
)

# Needs nvcc, on PATH or under CUDA_HOME, so `bazel build //...` leaves it out.
genrule(
    name = "solver",
    srcs = [
        "multigrid.cuh",
        "solver.cu",
        "vector.cuh",
        "//:include/weir/weir.h",
        "//:libweir.so",
    ],
    outs = ["weir_solver"],
    cmd = " ".join([
        "PATH=$${CUDA_HOME:-/usr/local/cuda}/bin:$$PATH",
        "nvcc -O2 -std=c++17 --Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror",
        "-I. -I$$(dirname $(location //:include/weir/weir.h))/..",
        "$(location solver.cu) -L$$(dirname $(location //:libweir.so)) -lweir",
        "-Xlinker -rpath -Xlinker '$$ORIGIN:$$ORIGIN/..' -o $@",
    ]),
    executable = True,
    tags = ["manual"],
)

exports_files(["quickstart.c"])
