load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS")

package(default_testonly = True)

# Compiled once for every vendor and version.
cc_library(
    name = "soak",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = COPTS + ["-Wno-pedantic"],
    linkstatic = True,
    visibility = ["//test:__subpackages__"],
    deps = [
        "//test/fake:headers",
        "//test/support:harness",
    ],
    alwayslink = True,
)

# The old versions have no stream ids, and no event for a whole device. One device needs no joint fences.
[weir_test(
    name = name,
    srcs = [],
    env = env,
    tags = ["nosanitizer"] if env else [],
    deps = [":soak"] + stand_in,
) for stand_in, versions in [
    (
        [
            "//test/fake",
            "//test/support:gpu",
        ],
        {
            "cuda_test": {},
            "cuda_one_device_test": {"WEIR_SOAK_DEVICES": "1"},
            "cuda_11020_test": {"FAKE_CUDA_VERSION": "11020"},
        },
    ),
    (
        [
            "//test/fake/hip",
            "//test/support:gpu_hip",
        ],
        {
            "rocm_test": {},
            "rocm_5_7_test": {"FAKE_HIP_VERSION": "50700000"},
        },
    ),
] for name, env in versions.items()]

[cc_binary(
    name = name,
    # To run it on a machine with no Criterion, copy the libraries that ldd lists into lib/ beside it.
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib"],
    deps = [
        ":soak",
        harness,
    ],
) for name, harness in [
    ("gpu_soak", "//test/support:gpu"),
    ("hip_gpu_soak", "//test/support:gpu_hip"),
]]
