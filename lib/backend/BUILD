load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "backend",
    users = [
        "stream",
        "arena",
        "api",
    ],
    deps = [
        "base",
        "config",
    ],
)
