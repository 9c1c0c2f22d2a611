#!/usr/bin/env python3
"""Prints docs/api.md from the C headers. Run it in the root of the checkout.

Each header is a section, each "---- Title ----" a subsection, and each run of declarations an entry, with the comment
before it as its text. Doxygen writes no Markdown, and its XML would take as long a program to convert.
"""

import re
from pathlib import Path

INTRODUCTION = """\
# The C interface

`tools/record_interface.sh` writes this page from the headers in `include/weir`. [C++](cpp.md), [Fortran](fortran.md)
and [Python](python.md) have pages of their own."""

FOR_WEIRS_TOOLS = {"preload.h", "trace.h"}
SCAFFOLDING = r'^(#(if|endif|include|define WEIR_API |define WEIR_[A-Z]*_H$)|extern "C"|}$).*\n'
COMMENT = r"/\*(?s:.*?)\*/\n"
# Lines up to a blank one or a comment. Braces may hold either.
CODE = r"(?:.*\{\n(?s:.*?)^}.*\n|(?!/\*).+\n)+"
NAMES = [
    r"^#define (WEIR_\w+)",
    r"^(?:} |typedef struct )(weir_\w+)",
    r"^(?:WEIR_API|typedef) .*?(weir_\w+)\(",
]


def names_in(code: str) -> list[str]:
    """An enum with no name of its own goes by those of its constants."""
    patterns = [*NAMES, r"^    (WEIR_\w+)"] if code.startswith("enum {") else NAMES
    return [found[found.lastindex or 0] for found in re.finditer("|".join(patterns), code, re.MULTILINE)]


def without_export(code: str) -> str:
    """The later lines of a declaration move left with its first."""
    shift = " " * len("WEIR_API ")
    return re.sub(r"^WEIR_API ([^;]*)", lambda found: found[1].replace("\n" + shift, "\n"), code, flags=re.MULTILINE)


def quote_names(line: str) -> str:
    return re.sub(r"(`[^`]*`?)|WEIR_[A-Z0-9_]+|weir_[a-z0-9_]+", lambda found: found[1] or f"`{found[0]}`", line)


def as_item(line: str) -> str:
    line = re.sub(r"^@retval +(`WEIR_OK`) +", r"- \1: ", line)
    line = re.sub(r"^@retval +(\S+) +", r"- Fails with \1: ", line)
    return re.sub(r"^([A-Z][a-z]*(?: side)?): +", r"- **\1:** ", line)


def print_prose(comment: str) -> None:
    """A blank line goes before the text, and between a paragraph and a list."""
    text = re.sub(r"^(/\*\*?| \*) ?", "", re.sub(r" *\*/\n$", "", comment), flags=re.MULTILINE)
    before = None
    for line in (as_item(quote_names(line)) for line in text.splitlines()):
        if before == "list" and line.startswith(" "):
            print("  " + line.lstrip())
            continue
        form = "list" if line.startswith("- ") else "paragraph" if line.strip() else "blank"
        if form != before and "blank" not in (form, before):
            print()
        print(line.lstrip())
        before = form


def print_header(header: Path) -> None:
    print(f"\n## `<weir/{header.name}>`")
    text = re.sub(SCAFFOLDING, "", header.read_text(encoding="utf-8"), flags=re.MULTILINE)
    for comment, code in re.findall(f"^({COMMENT})?({CODE})?", text, re.MULTILINE):
        if title := re.match(r"/\* ---- (.*?) ----.*\n", comment):
            print(f"\n### {title[1]}")
            comment = comment[title.end() :]
        if code:
            names = ", ".join(f"`{name}`" for name in names_in(code))
            print(f"\n#### {names}\n\n```c\n{without_export(code)}```")
        print_prose(comment)


def main() -> None:
    print(INTRODUCTION)
    for header in sorted(Path("include/weir").glob("*.h"), key=lambda path: (path.name != "weir.h", path.name)):
        if header.name not in FOR_WEIRS_TOOLS:
            print_header(header)


if __name__ == "__main__":
    main()
