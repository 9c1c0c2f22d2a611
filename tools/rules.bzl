"""Compiler settings shared by every C and C++ target."""

_WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wshadow",
    "-Wconversion",
    "-Wformat=2",
]

COPTS = _WARNINGS + [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-Wstrict-prototypes",
    "-Wmissing-prototypes",
]

CXXOPTS = _WARNINGS + ["-std=c++17"]

# .bazelrc keeps these out of the C programs, so a C++ program names them itself.
CXX_LINKOPTS = [
    "-lstdc++",
    "-lm",
]

# The start of a genrule's command. nvcc names its scratch files after its process id, which is the same in every
# sandbox, and deletes all files of that name as it ends. So each run needs a folder of its own.
NVCC = " ".join([
    "TMPDIR=$$(mktemp -d) && export TMPDIR && trap 'rm -rf \"$$TMPDIR\"' EXIT &&",
    "PATH=$${CUDA_HOME:-/usr/local/cuda}/bin:$$PATH",
    "nvcc -std=c++17 --Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror",
])

def weir_layer(name, users, deps):
    """Declares the folder as one layer of the library.

    Args:
      name: the folder's name.
      users: the layers that may use this one.
      deps: the layers that this one uses.
    """
    native.cc_library(
        name = name,
        srcs = native.glob(["*.c"]),
        hdrs = native.glob(["*.h"]),
        textual_hdrs = native.glob(["*.def"], allow_empty = True),
        copts = COPTS + [
            "-fvisibility=hidden",
        ],
        deps = ["//:headers"] + ["//lib/" + layer for layer in deps],
        visibility = ["//lib/%s:__pkg__" % layer for layer in users] + [
            "//:__pkg__",
            "//test:__subpackages__",
        ],
        alwayslink = True,
        linkstatic = True,
    )
