load("//lib/backend/sycl_module:rules.bzl", "sycl_link")
load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

package(default_testonly = True)

MODULE = "//lib/backend/sycl_module:libweir_sycl.so"

[sycl_link(
    name = name,
    srcs = [
        source,
        "harness.hpp",
    ],
    flags = flags + [
        "-O0",
        "-shared",
        "-fPIC",
        "-Wl,-soname," + name,
        # Criterion is the system's, and the compiler may have a root of its own.
        "-idirafter/usr/include",
    ],
    headers = ["//test/support:harness"],
) for name, source, flags in [
    (
        "libgpu_sycl.so",
        "gpu_sycl.cpp",
        ["-fsycl"],
    ),
    ("libqueues_test.so", "queues_test.cpp", []),
]]

# The backend suite and SYCL's own tests, on the real runtime. See tools/test_sycl.sh.
weir_test(
    name = "suite",
    srcs = [
        "libgpu_sycl.so",
        "libqueues_test.so",
    ],
    data = [MODULE],
    env = {"LD_LIBRARY_PATH": "lib/backend/sycl_module"},
    tags = ["manual"],
    deps = [
        "//test/backend:suite",
        "//test/soak",
        "//test/support:no_graphs",
    ],
)

cc_binary(
    name = "suite_without_fences",
    srcs = ["libgpu_sycl.so"],
    tags = ["manual"],
    deps = [
        "//test/backend:suite",
        "//test/support:no_fences",
        "//test/support:no_graphs",
    ],
)

cc_binary(
    name = "libstale_module.so",
    srcs = ["stale_module.c"],
    copts = COPTS,
    linkshared = True,
)

sh_test(
    name = "loader_test",
    srcs = ["loader_test.sh"],
    data = [
        "libstale_module.so",
        "//cli:weir",
        "//test/fake:libcuda.so.1",
    ],
    tags = ["nosanitizer"],
)
