"""Compiles libweir.so and the native half of the adapters into the package. The rest is in pyproject.toml."""

import os
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SONAME = "libweir.so.0"
NATIVE = "integrations/python/native"
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion"]
OPTIMISATION = [] if "-O" in os.environ.get("CFLAGS", "") else ["-O2", "-DNDEBUG"]
C_FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-Wstrict-prototypes", *WARNINGS]
HEADERS = sorted(glob("include/weir/*.h") + glob(f"{NATIVE}/*.h"))


def extension(name, sources, flags, link_flags, **options):
    return Extension(
        f"weir.{name}",
        sorted(glob(sources)),
        include_dirs=[".", "include"],
        extra_compile_args=[*OPTIMISATION, "-g0", "-fvisibility=hidden", *flags],
        extra_link_args=["-pthread", "-Wl,--as-needed", *link_flags],
        **options,
    )


def user_of_libweir(name, sources, flags, **options):
    # The loader prefers a library of this soname that is loaded already, so a process has one set of arenas.
    libraries = [f":{SONAME}"]
    return extension(name, sources, flags, ["-Wl,-rpath,$ORIGIN"], libraries=libraries, depends=HEADERS, **options)


LIBWEIR = extension(
    "libweir",
    "lib/*/*.c",
    [*C_FLAGS, "-Wpedantic", "-Wmissing-prototypes", "-Wformat=2"],
    ["-Wl,--version-script=weir.lds", f"-Wl,-soname,{SONAME}", "-Wl,-z,nodelete"],
    libraries=["dl"],
    depends=sorted([*HEADERS, "weir.lds", *glob("lib/*/*.h"), *glob("lib/*/*.def")]),
)
MODULE = user_of_libweir("_native", f"{NATIVE}/*.c", C_FLAGS, py_limited_api=True)
TORCH_HOOKS = user_of_libweir("libweir_torch", f"{NATIVE}/*.cpp", ["-std=c++17", "-Wpedantic", *WARNINGS])


class BuildLibraries(build_ext):
    """Builds the extensions named lib* as plain shared libraries, and libweir.so before those that link it."""

    def get_ext_filename(self, fullname):
        parts = fullname.split(".")
        if parts[-1] == "libweir":
            return os.path.join(*parts[:-1], SONAME)
        return os.path.join(*parts) + ".so" if parts[-1].startswith("lib") else super().get_ext_filename(fullname)

    def build_extensions(self):
        self.compiler.library_dirs.insert(0, os.path.dirname(self.get_ext_fullpath(LIBWEIR.name)))
        # An interpreter may add its own folder to the run path, where another libweir.so could lie.
        for linker in ("linker_so", "linker_so_cxx"):
            command = getattr(self.compiler, linker, [])
            command[:] = [word for word in command if not word.startswith("-Wl,-rpath")]
        self.parallel = None
        super().build_extensions()


setup(
    ext_modules=[LIBWEIR, MODULE, TORCH_HOOKS],
    cmdclass={"build_ext": BuildLibraries},
    options={"bdist_wheel": {"py_limited_api": "cp310"}, "build": {"build_base": "build/python"}},
)
