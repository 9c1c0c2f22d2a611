load("//tools:rules.bzl", "weir_layer")

weir_layer(name = "buffer")
