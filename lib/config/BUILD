load("//tools:rules.bzl", "weir_layer")

weir_layer(
    name = "config",
    users = [
        "backend",
        "arena",
        "buffer",
        "api",
    ],
    deps = ["base"],
)
