load("//test:rules.bzl", "weir_test")

# tools/fuzz.sh links the same sources with libFuzzer.
weir_test(
    name = "seeds_test",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    data = glob(["seeds/*/*"]),
    tags = ["notsan"],
    deps = [
        "//cli/trace",
        "//lib/config",
        "//test/readers:flaws",
    ],
)
