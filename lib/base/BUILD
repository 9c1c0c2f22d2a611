load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "base",
    users = [
        "config",
        "backend",
        "heap",
        "stream",
        "arena",
        "buffer",
        "api",
    ],
    deps = [],
)
