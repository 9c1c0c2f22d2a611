load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "buffer",
    users = ["api"],
    deps = [
        "arena",
        "backend",
        "base",
        "config",
        "heap",
        "stream",
    ],
)
