# A .mod file suits only the compiler that wrote it, so the product is the source. tools/test_languages.sh tests it.
[genrule(
    name = name,
    srcs = [
        "arrays.fypp",
        name + ".fypp",
    ],
    outs = [name + ".f90"],
    cmd = "fypp $(location %s.fypp) $@" % name,
    visibility = [visibility],
) for name, visibility in (
    ("weir", "//visibility:public"),
    ("weir_test", "//visibility:private"),
)]
