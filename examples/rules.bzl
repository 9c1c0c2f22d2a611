"""Examples with kernels."""

load("//tools:rules.bzl", "NVCC")

def cuda_example(name, hdrs = []):
    """Builds weir_NAME from NAME.cu. It needs nvcc, on PATH or under CUDA_HOME, so `//...` leaves it out.

    Args:
      name: the target's name.
      hdrs: the example's own headers.
    """
    native.genrule(
        name = name,
        srcs = hdrs + [
            name + ".cu",
            "//:libweir.so",
            "//:public_headers",
        ],
        outs = ["weir_" + name],
        cmd = " ".join([
            NVCC,
            "-O2 -I. -Iinclude",
            "$(location %s.cu) -L$$(dirname $(location //:libweir.so)) -lweir" % name,
            "-Xlinker -rpath -Xlinker '$$ORIGIN:$$ORIGIN/..' -o $@",
        ]),
        executable = True,
        tags = ["manual"],
    )
