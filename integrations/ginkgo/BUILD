load("//integrations:rules.bzl", "header_adapter")

header_adapter(name = "ginkgo")
