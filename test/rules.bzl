"""Test targets."""

load("//tools:rules.bzl", "COPTS")

def weir_test(name, srcs, deps = [], **kwargs):
    """Declares a Criterion test that links the library statically.

    Args:
      name: the target's name.
      srcs: its C files.
      deps: what it needs beyond the library and the shared assertions.
      **kwargs: passed to cc_test.
    """
    native.cc_test(
        name = name,
        srcs = srcs,
        args = [
            "--timeout=240",
            "--jobs=2",
        ],
        copts = COPTS + ["-Wno-pedantic"],
        linkstatic = True,
        deps = deps + ["//test/support:checks"],
        **kwargs
    )
