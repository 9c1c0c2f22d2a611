"""For a workspace that depends on weir and has no network."""

_SHIMS = ["bazel_skylib", "remote_coverage_tools", "rules_cc", "rules_java", "rules_python"]

def _link_shim(ctx):
    folder = ctx.path(ctx.attr.root).dirname.get_child("third_party").get_child("shims").get_child(ctx.name)
    for entry in folder.readdir():
        ctx.symlink(entry, entry.basename)

_shim = repository_rule(implementation = _link_shim, local = True, attrs = {"root": attr.label()})

# buildifier: disable=unnamed-macro
def weir_offline_shims():
    """Stands in for the repositories that Bazel itself would download, unless they are defined already."""
    for name in _SHIMS:
        if not native.existing_rule(name):
            _shim(name = name, root = Label("//:BUILD"))
