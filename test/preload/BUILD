load("//test:rules.bzl", "weir_test")
load("//tools:rules.bzl", "COPTS", "NVCC")

package(default_testonly = True)

ANY_VENDOR = [
    "any_program.c",
    "any_program.h",
    "idle_test.c",
    "ipc_test.c",
]

ANY_DRIVER = ANY_VENDOR + [
    "described_test.c",
    "pooling_test.c",
    "program.c",
    "program.h",
    "unchanged_test.c",
    "upstream_test.c",
]

# Linked ahead of the driver, it acts as with LD_PRELOAD, which the sanitizers' runtimes would not allow.
cc_library(
    name = "preloaded",
    srcs = ["//preload:libweir_preload.so"],
    data = ["//:libweir.so.0"],
)

[weir_test(
    name = "cuda_%d_test" % version,
    srcs = ANY_DRIVER + [
        "quick_test.c",
        "stand_in_test.c",
    ],
    data = [
        ":libmca_asker.so",
        ":libucc_asker.so",
        ":libuct_asker.so",
    ],
    env = {
        "FAKE_CUDA_VERSION": str(version),
        "LD_LIBRARY_PATH": ".",
    },
    tags = tags,
    deps = [
        ":preloaded",
        "//test/fake",
        "//test/support:gpu",
    ],
) for version, tags in (
    (13000, []),
    (
        11020,
        ["nosanitizer"],
    ),
)]

[weir_test(
    name = "rocm_%d_test" % (version // 10000000),
    srcs = ANY_VENDOR + ["hip_test.c"],
    env = {
        "FAKE_HIP_VERSION": str(version),
        "LD_LIBRARY_PATH": ".",
    },
    deps = [
        ":preloaded",
        "//test/fake/hip",
        "//test/support:gpu_hip",
    ],
) for version in (50700000, 70100000)]

weir_test(
    name = "ipc_handle_test",
    srcs = ["ipc_handle_test.c"],
    deps = ["//preload:ipc_handle"],
)

weir_test(
    name = "summary_test",
    srcs = ["summary_test.c"],
    tags = ["notsan"],
    deps = ["//cli:summary"],
)

# Run it under `weir run`, and its suite `unchanged` also alone.
cc_binary(
    name = "gpu_suite",
    srcs = ANY_DRIVER,
    copts = COPTS + ["-Wno-pedantic"],
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib"],
    deps = ["//test/support:gpu"],
)

cc_binary(
    name = "hip_gpu_suite",
    srcs = ANY_VENDOR,
    copts = COPTS + ["-Wno-pedantic"],
    deps = ["//test/support:gpu_hip"],
)

[cc_binary(
    name = name,
    srcs = ["linked_program.c"],
    copts = COPTS + (["-DLINKS_WEIR"] if deps else []),
    deps = ["//test/fake"] + deps,
) for name, deps in (
    ("linked_program", []),
    (
        "with_static_weir",
        ["//:weir"],
    ),
    (
        "with_shared_weir",
        ["//preload:shared_weir"],
    ),
)]

[cc_binary(
    name = name,
    srcs = [name + ".c"],
    copts = COPTS,
    linkopts = ["-ldl"],
) for name in ("counting_program", "probing_program")]

[cc_binary(
    name = name,
    srcs = ["watcher.c"],
    copts = COPTS,
    linkopts = ["-ldl"],
    linkshared = True,
) for name in ("libwatcher.so", "libucm_watcher.so")]

[cc_binary(
    name = name,
    srcs = ["asker.c"],
    copts = COPTS,
    linkshared = True,
) for name in ("libmca_asker.so", "libucc_asker.so", "libuct_asker.so")]

cc_binary(
    name = "greedy_program",
    srcs = ["greedy_program.c"],
    copts = COPTS,
    deps = ["//test/fake"],
)

sh_test(
    name = "ranks_test",
    srcs = ["ranks_test.sh"],
    data = [
        ":linked_program",
        "//cli:weir",
    ],
    tags = ["nosanitizer"],
)

sh_test(
    name = "run_test",
    srcs = ["run_test.sh"],
    data = [
        ":counting_program",
        ":greedy_program",
        ":libucm_watcher.so",
        ":libwatcher.so",
        ":linked_program",
        ":probing_program",
        ":with_shared_weir",
        ":with_static_weir",
        "//:libweir.so.0",
        "//cli:weir",
        "//preload:libweir_preload.so",
    ],
    tags = ["nosanitizer"],
)

sh_test(
    name = "declarations_test",
    srcs = ["declarations_test.sh"],
    data = [
        "unwrapped.txt",
        "//preload:cuda_functions.def",
        "//preload:hip_functions.def",
    ],
    tags = ["nosanitizer"],
)

# These need nvcc.
[genrule(
    name = "runtime_" + name,
    srcs = ["runtime_program.cu"],
    outs = ["with_%s_runtime" % name],
    cmd = "%s %s $< -o $@" % (NVCC, flags),
    executable = True,
    tags = ["manual"],
) for name, flags in (
    ("static", "-cudart static"),
    ("shared", "-cudart shared --default-stream per-thread"),
)]
