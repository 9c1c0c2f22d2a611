"""Shared libraries and programs that need a SYCL compiler."""

# The output remembers where the compiler's runtime is, so that a C program finds it with no library path.
_COMMAND = """
set -e
compiler=$(command -v "$1") || {
    echo "There is no SYCL compiler '$1'. Put icpx on PATH, or pass --define=sycl_compiler=PATH." >&2
    exit 1
}
root=$(dirname "$(dirname "$(readlink -f "$compiler")")")
exec "$compiler" -isystem "$root/include" "${@:2}" -L"$root/lib" -Wl,-rpath,"$root/lib" -lsycl
"""

def _sycl_link(ctx):
    headers = [library[CcInfo].compilation_context.headers for library in ctx.attr.headers]  # buildifier: disable=native-cc-info
    libraries = ctx.files.libraries
    output = ctx.actions.declare_file(ctx.label.name)
    arguments = [ctx.var.get("sycl_compiler", "icpx"), "-std=c++17", "-O1", "-I.", "-Iinclude", "-o", output.path]
    arguments += ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
    arguments += ["-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING"] + ctx.attr.flags
    arguments += [file.path for file in ctx.files.srcs if file.extension == "cpp"]
    arguments += [file.path for file in libraries]
    ctx.actions.run_shell(
        command = _COMMAND,
        arguments = arguments,
        inputs = depset(ctx.files.srcs + libraries, transitive = headers),
        outputs = [output],
        mnemonic = "SyclLink",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output] + libraries))]

_rule = rule(
    implementation = _sycl_link,
    attrs = {
        "flags": attr.string_list(),
        "headers": attr.label_list(providers = [CcInfo]),  # buildifier: disable=native-cc-info
        "libraries": attr.label_list(allow_files = True),
        "srcs": attr.label_list(allow_files = True),
    },
)

def sycl_link(name, **kwargs):
    """Compiles and links one file with DPC++. `//...` leaves it out, since most machines have no such compiler.

    Args:
      name: the target, and the file that it makes.
      **kwargs: `srcs`, `headers` (C libraries to take them from), `libraries` (shared ones to link) and `flags`.
    """
    _rule(name = name, tags = ["manual"], **kwargs)
