# A .mod file suits only the compiler that wrote it, so the product is the source. tools/test_languages.sh tests it.
[genrule(
    name = name,
    srcs = [
        "expand.awk",
        name + ".f90.in",
    ],
    outs = [name + ".f90"],
    cmd = "awk -f $(location expand.awk) $(location %s.f90.in) >$@" % name,
    visibility = [visibility],
) for name, visibility in (
    ("weir", "//visibility:public"),
    ("weir_test", "//visibility:private"),
)]
