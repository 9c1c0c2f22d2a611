load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "base",
    users = [
        "config",
        "trace",
        "backend",
        "heap",
        "stream",
        "arena",
        "buffer",
        "api",
    ],
    deps = [],
)
