load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "api",
    users = [],
    deps = [
        "arena",
        "backend",
        "base",
        "buffer",
        "config",
        "heap",
        "stream",
        "trace",
    ],
)
