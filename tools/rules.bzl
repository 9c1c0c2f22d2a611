"""Compiler settings shared by every C and C++ target."""

load("@rules_cc//cc:defs.bzl", "cc_library")

_WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wshadow",
    "-Wconversion",
    "-Wformat=2",
]

COPTS = _WARNINGS + [
    # A wide load of two counters, which the last call stored one by one, stalls the fast paths.
    "-fno-tree-slp-vectorize",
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

# The folders of lib/, and those that each may use. docs/design.md has their jobs.
_LAYERS = {
    "base": "",
    "config": "base",
    "trace": "base config",
    "backend": "base config",
    "heap": "base",
    "stream": "base backend",
    "supply": "base config backend heap",
    "cache": "base heap stream",
    "arena": "base config trace backend heap stream supply cache",
    "debug": "base trace backend stream arena",
    "observe": "base trace backend arena debug",
    "buffer": "base backend stream arena observe",
    "runtime": "base config trace backend stream supply arena debug observe buffer",
    "api": "base config trace backend heap stream supply arena debug observe buffer runtime",
}

def weir_layer(name):
    """Declares the folder as one layer of the library.

    Args:
      name: the folder's name.
    """
    users = [layer for layer, used in _LAYERS.items() if name in used.split(" ")]
    cc_library(
        name = name,
        srcs = native.glob(["*.c"]),
        hdrs = native.glob(["*.h"]),
        textual_hdrs = native.glob(["*.def"], allow_empty = True),
        copts = COPTS + [
            "-fvisibility=hidden",
        ],
        deps = ["//:headers"] + ["//lib/" + layer for layer in _LAYERS[name].split(" ") if layer],
        visibility = ["//lib/%s:__pkg__" % layer for layer in users] + [
            "//:__pkg__",
            "//test:__subpackages__",
        ],
        alwayslink = True,
        linkstatic = True,
    )
