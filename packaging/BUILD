load(":rules.bzl", "pic_archives", "release")

package(default_visibility = ["//:__pkg__"])

exports_files(["install.sh"])

pic_archives(
    name = "layers",
    library = "//:weir",
)

# One object, so that any use links all of weir, with the note by which the preload finds it.
# Its hidden symbols are made local, so that they cannot clash with the program's.
genrule(
    name = "static",
    srcs = [":layers"],
    outs = ["libweir.a"],
    cmd = " && ".join([
        "$(LD) -r --whole-archive $(SRCS) -o $(@D)/weir.o",
        "$(OBJCOPY) --localize-hidden $(@D)/weir.o",
        "$(AR) rcsD $@ $(@D)/weir.o",
        "rm $(@D)/weir.o",
    ]),
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    visibility = [
        "//:__pkg__",
        "//test/stacks:__pkg__",
    ],
)

filegroup(
    name = "adapter_headers",
    srcs = ["//integrations/%s:headers" % adapter for adapter in (
        "amrex",
        "cpp",
        "dbcsr",
        "ginkgo",
        "hypre",
        "mfem",
        "petsc",
        "sundials",
        "umpire",
    )],
)

config_setting(
    name = "with_sycl",
    define_values = {"sycl": "on"},
)

filegroup(
    name = "backend_modules",
    srcs = select({
        ":with_sycl": ["//lib/backend/sycl_module:libweir_sycl.so"],
        "//conditions:default": [],
    }),
)

release(
    name = "release",
    out = "weir.tar.gz",
    contents = {
        "weir-config.cmake": "lib/cmake/weir",
        "weir-config-version.cmake.in": "lib/cmake/weir",
        "weir.pc.in": "lib/pkgconfig",
        "weir-static.pc.in": "lib/pkgconfig",
        ":backend_modules": "lib",
        ":libweir.a": "lib",
        "//:CHANGELOG.md": "share/doc/weir",
        "//:LICENSE": "share/doc/weir",
        "//:README.md": "share/doc/weir",
        "//:docs": "share/doc/weir/docs",
        "//:libweir.so.0": "lib",
        "//:public_headers": "include/weir",
        "//bench:weir_bench_guest": "libexec",
        "//cli:weir": "bin",
        "//cli:weir.1.in": "share/man/man1",
        ":adapter_headers": "include/weir",
        "//integrations/dbcsr:libweir_dbcsr.so": "lib",
        "//integrations/fortran:weir.f90": "share/weir",
        "//integrations/kokkos:libweir_kokkos.so": "lib",
        "//preload:libweir_preload.so": "lib",
    },
    packer = "pack.sh",
    version = "//:VERSION",
)
