"""Examples with kernels."""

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
            "PATH=$${CUDA_HOME:-/usr/local/cuda}/bin:$$PATH",
            "nvcc -O2 -std=c++17 --Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -I. -Iinclude",
            "$(location %s.cu) -L$$(dirname $(location //:libweir.so)) -lweir" % name,
            "-Xlinker -rpath -Xlinker '$$ORIGIN:$$ORIGIN/..' -o $@",
        ]),
        executable = True,
        tags = ["manual"],
    )
