load("//lib/backend/sycl_module:rules.bzl", "sycl_link")

sycl_link(
    name = "heat",
    srcs = ["heat.cpp"],
    flags = [
        "-fsycl",
        "-Wl,-rpath,$ORIGIN/../..",
    ],
    headers = ["//:weir"],
    libraries = ["//:libweir.so"],
)
