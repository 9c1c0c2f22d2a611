load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "arena",
    users = [
        "buffer",
        "api",
    ],
    deps = [
        "backend",
        "base",
        "config",
        "heap",
        "stream",
        "trace",
    ],
)
