"""Checks pages of the manual: each fenced block, each link and each name. tools/test_manual.sh runs it.

A block is accounted for by the words after its opening fence:

    c, cpp, cuda, fortran, python, cmake, starlark   Its lines come, in order, from one example.
    ini                                              weir accepts it as a configuration file.
    sh                                               It is run in the page's own folder, and must succeed in a minute.
    sh needs=WHAT                                    It cannot run in CI. Its syntax, paths and flags are checked.
    text                                             It is output or a usage line.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

SUFFIXES = {
    "c": (".c",),
    "cpp": (".cpp", ".cu", ".cuh"),
    "cuda": (".cu", ".cuh"),
    "fortran": (".f90",),
    "python": (".py",),
    "cmake": ("CMakeLists.txt",),
    "starlark": (".in",),
}
EXAMPLES = ("examples/*", "integrations/*/example*", "packaging/test/*")
# CI builds every other example.
NOT_BUILT_IN_CI = {
    "integrations/cpp/examples/*.cu*": "tools/test_languages.sh FOLDER builds it, for a GPU",
    "integrations/python/examples/*": "CI lints it, and pytest runs it on a GPU",
    "integrations/umpire/*": "Umpire has no package",
    "integrations/ginkgo/*": "Ginkgo has no package",
}
CI = Path(".ci/run").read_text()
# A Bazel test compares it with the headers.
GENERATED = Path("docs/api.md")
CONTENTS = Path("docs/SUMMARY.md")
BLOCK = re.compile(r"^ *(```+|~~~+)([^\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)


class Mistake(Exception):
    pass


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    if done.returncode != 0:
        raise Mistake(f"it ends with status {done.returncode}:\n{done.stdout}")
    return done.stdout


FILES = [name for name in run("git", "ls-files", "-co", "--exclude-standard").splitlines() if os.path.isfile(name)]


def is_excerpt(block, text):
    at = 0
    for line in map(str.strip, block.splitlines()):
        at = text.find(line, at)
        if at < 0:
            return False
        at += len(line)
    return True


def why_not_built(name):
    if fnmatch(name, "examples/*.cu") and not re.search(rf"//examples:.*\b{Path(name).stem}\b", CI):
        return ".ci/run does not build it"
    return next((why for pattern, why in NOT_BUILT_IN_CI.items() if fnmatch(name, pattern)), None)


def check_excerpt(language, block):
    examples = [name for name in FILES if name.endswith(SUFFIXES[language]) and any(fnmatch(name, p) for p in EXAMPLES)]
    sources = [name for name in examples if is_excerpt(block, Path(name).read_text())]
    if not sources:
        raise Mistake(f"no file among {', '.join(EXAMPLES)} has these lines in this order")
    reasons = [why_not_built(name) for name in sources]
    return f"it is from {sources[0]}: {reasons[0]}" if all(reasons) else None


def check_configuration(block):
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(block)
        file.flush()
        run("weir", "info", "--options", "--json", env={**os.environ, "WEIR_CONF_FILE": file.name})


def ci_runs(line):
    script = re.fullmatch(r"tools/(?:test_)?(\w+)\.sh *(#.*)?", line.strip())
    steps = re.findall(r"^(?:step|for part in) .*", CI, re.MULTILINE)
    return script and re.search(rf"\b{script[1]}\b", " ".join(steps))


def make_workplace(folder):
    """A folder that looks like a checkout, but takes what the commands write."""
    for name in ("bazel-bin", "bench", "examples"):
        Path(folder, name).symlink_to(Path(name).resolve())
    shutil.copy(os.environ["MANUAL_SOLVER"], Path(folder, "solver"))


def run_commands(block, folder):
    commands = "\n".join(line for line in block.splitlines() if not ci_runs(line))
    try:
        run("timeout", "60", "bash", "-euxo", "pipefail", "-c", commands, cwd=folder, stdin=subprocess.DEVNULL)
    except Mistake as mistake:
        raise Mistake(f"{mistake}If it needs a GPU, say, or over a minute, open it with ```sh needs=gpu") from None


def read_commands(block):
    run("bash", "-n", "-c", block)
    block = re.sub(r" #.*", "", block.replace("\\\n", " "))
    for path in re.findall(r"(?<![\w/-])(?:bench|examples|integrations|test|tools)/[\w./-]+", block):
        if not os.path.exists(path):
            raise Mistake(f"there is no {path}")
    for target in re.findall(r"(?<= )//[\w/]*:[\w.]+", block):
        run("bazel", "query", target)
    for command, arguments in re.findall(r"(?<![\w-])weir ([a-z]+)(.*)", block):
        usage = run("weir", command, "--help")
        for flag in re.findall(r"(?<= )--[a-z-]+", arguments.split(" -- ")[0]):
            if flag not in usage:
                raise Mistake(f"weir {command} has no flag {flag}")


def check_block(words, block, folder):
    """Returns why the block was neither compiled nor run, if that is so."""
    if words in SUFFIXES:
        return check_excerpt(words, block)
    if words == "ini":
        return check_configuration(block)
    if words == "sh":
        return run_commands(block, folder)
    if words.startswith("sh needs="):
        read_commands(block)
        return "it needs " + words.partition("=")[2]
    if words != "text":
        raise Mistake(f"a block of '{words}' is not accounted for.\n{__doc__}")
    return None


def prose_of(page):
    return BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def check_link(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not target.exists():
        raise Mistake(f"the link to {link} leads nowhere")
    if anchor:
        headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
        if anchor not in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]:
            raise Mistake(f"the link to {link} names no heading")


def check_prose(page, line, names):
    if re.match(r"[ >]*(```|~~~)", line):
        raise Mistake("this fence has no partner")
    for link in re.findall(r"\]\(([^):]+)\)", line):
        check_link(page, link)
    for name in re.findall(r"`((?:weir|WEIR)_\w*[^\W_])[`(=]", line):
        if name not in names:
            raise Mistake(f"the sources have no {name}")


def check_page(page, names, folder):
    make_workplace(folder)
    text = page.read_text()
    blocks = [] if page == GENERATED else BLOCK.finditer(text)
    checks = [(text.count("\n", 0, at.start()), check_block, (at[2].strip(), at[3], folder)) for at in blocks]
    checks += [(index, check_prose, (page, line, names)) for index, line in enumerate(prose_of(page).splitlines())]
    mistakes = 0
    for index, check, arguments in checks:
        try:
            if reason := check(*arguments):
                print(f"SKIPPED: the block at {page}:{index + 1}, since {reason}")
        except Mistake as mistake:
            print(f"FAILED: {page}:{index + 1}: {mistake}")
            mistakes += 1
    if page.parent == CONTENTS.parent and page != CONTENTS and f"]({page.name})" not in CONTENTS.read_text():
        print(f"FAILED: {CONTENTS} lacks {page}")
        mistakes += 1
    return mistakes


def main():
    sources = [name for name in FILES if not name.endswith((".md", ".csv"))]
    names = {word for name in sources for word in re.findall(r"(?i)weir_\w+", Path(name).read_text(errors="ignore"))}
    with tempfile.TemporaryDirectory() as root:
        return sum(check_page(Path(page), names, tempfile.mkdtemp(dir=root)) for page in sys.argv[1:]) > 0


if __name__ == "__main__":
    sys.exit(main())
