load(":rules.bzl", "sycl_link")

# It has no kernels, so it needs no device compilation and serves any device.
sycl_link(
    name = "libweir_sycl.so",
    srcs = glob([
        "*.cpp",
        "*.hpp",
    ]),
    flags = [
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        "-DNDEBUG",
        "-Wl,-z,defs",
    ],
    headers = ["//:weir"],
    visibility = ["//visibility:public"],
)
