load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "stream",
    users = [
        "arena",
        "api",
    ],
    deps = [
        "backend",
        "base",
        "heap",
    ],
)
