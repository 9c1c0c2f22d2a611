"""Rules that make the static library and the release."""

# CcInfo is built into Bazel 4 and 7, and loading it would need a download.
# buildifier: disable=native-cc-info
def _pic_archives(ctx):
    libraries = [
        library.pic_static_library or library.static_library
        for linker_input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
    ]
    return [DefaultInfo(files = depset(libraries))]

# buildifier: disable=native-cc-info
pic_archives = rule(
    doc = "The position-independent archives of a library and of all that it depends on.",
    implementation = _pic_archives,
    attrs = {"library": attr.label(mandatory = True, providers = [CcInfo])},
)

def _release(ctx):
    arguments = [ctx.file.version.path, ctx.outputs.out.path]
    for target, folder in ctx.attr.contents.items():
        for file in target.files.to_list():
            arguments += [file.path, folder]
    ctx.actions.run(
        executable = ctx.executable.packer,
        arguments = arguments,
        inputs = ctx.files.contents + [ctx.file.version],
        outputs = [ctx.outputs.out],
        progress_message = "Packing " + ctx.outputs.out.basename,
        use_default_shell_env = True,
    )
    return [DefaultInfo(runfiles = ctx.runfiles([ctx.outputs.out]))]

release = rule(
    doc = "A tarball with the files of each target in `contents` in the folder given for it.",
    implementation = _release,
    attrs = {
        "contents": attr.label_keyed_string_dict(mandatory = True, allow_files = True),
        "out": attr.output(mandatory = True),
        "packer": attr.label(mandatory = True, executable = True, cfg = "exec", allow_single_file = True),
        "version": attr.label(mandatory = True, allow_single_file = True),
    },
)
