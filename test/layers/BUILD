load(":rules.bzl", "library_files")

library_files(
    name = "sources",
    library = "//:weir",
)

sh_test(
    name = "no_cycles_test",
    srcs = ["no_cycles.sh"],
    data = [":sources"],
    tags = ["nosanitizer"],
)

sh_test(
    name = "cycle_check_can_fail_test",
    srcs = ["cycle_check_can_fail_test.sh"],
    data = ["no_cycles.sh"],
    tags = ["nosanitizer"],
)
