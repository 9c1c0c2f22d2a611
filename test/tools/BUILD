sh_test(
    name = "command_test",
    srcs = ["command_test.sh"],
    data = [
        "//:docs",
        "//bench:traces",
        "//cli:weir",
        "//cli:weir.1.in",
        "//test/fake:libcuda.so.1",
        "//test/support:expect.sh",
    ],
    tags = ["notsan"],
)

sh_test(
    name = "shared_library_test",
    srcs = ["shared_library_test.sh"],
    data = [
        "//:VERSION",
        "//:docs",
        "//:libweir.so",
        "//:public_headers",
        "//cli:weir",
        "//examples:halo.c",
        "//examples:quickstart.c",
        "//test/abi:names.txt",
        "//tools:api_reference.py",
        "//tools:checks.sh",
    ],
    tags = ["nosanitizer"],
)

sh_test(
    name = "cuda_declarations_test",
    srcs = ["cuda_declarations_test.sh"],
    data = [
        "cuda_declarations.c",
        "cuda_declarations_layout.c",
        "cuda_declarations_stand_in.c",
        "//lib/backend:cuda_calls.def",
        "//lib/backend:cuda_constants.def",
        "//lib/backend:cuda_types.h",
        "//test/fake:declarations",
    ],
    tags = ["nosanitizer"],
)
