load("//tools:rules.bzl", "COPTS")

# It links the shared weir, as the preload does.
cc_binary(
    name = "libweir_kokkos.so",
    srcs = [
        "kokkos.c",
        "//:libweir.so.0",
    ],
    copts = COPTS,
    linkopts = [
        "-Wl,-soname,libweir_kokkos.so",
        # Beside it when installed, and two folders up in bazel-bin.
        "-Wl,-rpath,$$ORIGIN:$$ORIGIN/../..",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = ["//:headers"],
)
