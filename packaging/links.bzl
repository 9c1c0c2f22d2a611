"""Rules for the root package. Every user of weir loads it, so they name nothing that Bazel 4 or 9 lacks."""

def _library_link(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.file.library)
    return [DefaultInfo(files = depset([link]), runfiles = ctx.runfiles([link, ctx.file.library]))]

library_link = rule(
    doc = "The name by which a linker's -l finds a shared library. A cc_ rule takes the library itself.",
    implementation = _library_link,
    attrs = {"library": attr.label(mandatory = True, allow_single_file = True)},
)

def _script_link(ctx):
    ctx.actions.symlink(output = ctx.outputs.executable, target_file = ctx.file.script, is_executable = True)
    return [DefaultInfo(runfiles = ctx.runfiles(ctx.files.data))]

script_link = rule(
    doc = "A script to run, with the files that it reads.",
    implementation = _script_link,
    executable = True,
    attrs = {
        "data": attr.label(mandatory = True),
        "script": attr.label(mandatory = True, allow_single_file = True),
    },
)
