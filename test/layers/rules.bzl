"""Gathers the files that a library is built from, so that a new folder needs no mention here."""

_FilesInfo = provider("The sources and headers of a library and of all that it uses.", fields = ["files"])

def _gather(_target, ctx):
    own = []
    for attribute in ["srcs", "hdrs", "textual_hdrs"]:
        own += getattr(ctx.rule.files, attribute, [])
    used = [dep[_FilesInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]
    return [_FilesInfo(files = depset(own, transitive = used))]

_gather_files = aspect(implementation = _gather, attr_aspects = ["deps"])

def _library_files(ctx):
    files = ctx.attr.library[_FilesInfo].files
    return [DefaultInfo(files = files, runfiles = ctx.runfiles(transitive_files = files))]

library_files = rule(
    implementation = _library_files,
    attrs = {"library": attr.label(aspects = [_gather_files])},
)
