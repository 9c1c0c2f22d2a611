import os
from pathlib import Path

from spack.package import (
    Executable,
    cache_extra_test_sources,
    depends_on,
    license,
    requires,
    run_after,
    variant,
    version,
)
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Weir(CMakePackage):
    """A stream-ordered pool for device, managed and pinned GPU memory. It opens CUDA or HIP at run time,
    so one build serves every vendor and architecture of GPU."""

    # The checkout that holds this file.
    git = Path(os.path.normpath(Path(__file__).resolve().parent / "../../../../../..")).as_uri()

    license("MIT")

    version("main", branch="main")

    variant("command", default=True, description="Build the weir command")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("elfutils", when="+command")
    depends_on("jansson", when="+command")
    depends_on("libiberty", when="+command")
    depends_on("zlib-api", when="+command")

    sanity_check_is_file = ("include/weir/weir.h", "lib/libweir.so", "lib/libweir.a", "lib/libweir_preload.so")

    def cmake_args(self):
        return [self.define_from_variant("WEIR_COMMAND", "command"), self.define("WEIR_TESTS", self.run_tests)]

    @run_after("install")
    def keep_example(self):
        cache_extra_test_sources(self, ["examples/quickstart.c"])

    def test_quickstart(self):
        """build the first example against the installation, and run it"""
        source = os.path.join(self.test_suite.current_test_cache_dir, "examples", "quickstart.c")
        folders = [f"-I{self.prefix.include}", f"-L{self.prefix.lib}", f"-Wl,-rpath,{self.prefix.lib}"]
        Executable(os.environ.get("CC", "cc"))(source, *folders, "-lweir", "-o", "quickstart")
        Executable("./quickstart")()
        if self.spec.satisfies("+command"):
            Executable(self.prefix.bin.weir)("run", "--", "./quickstart")
