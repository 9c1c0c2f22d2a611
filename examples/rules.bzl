"""Examples with kernels."""

load("//tools:rules.bzl", "NVCC")

def cuda_example(name, hdrs = [], libraries = ""):
    """Builds weir_NAME from NAME.cu. It needs nvcc, on PATH or under CUDA_HOME, so `//...` leaves it out.

    Args:
      name: the target's name.
      hdrs: the example's own headers.
      libraries: linker flags for those beside weir and the runtime.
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
            libraries,
            "-Xlinker -rpath -Xlinker '$$ORIGIN:$$ORIGIN/..' -o $@",
        ]),
        executable = True,
        tags = ["manual"],
    )
