load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "stream",
    users = [
        "arena",
        "buffer",
        "api",
    ],
    deps = [
        "backend",
        "base",
        "heap",
    ],
)
