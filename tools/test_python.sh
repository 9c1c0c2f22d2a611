#!/usr/bin/env bash
# Lints the Python code, installs the package from a wheel and from a git URL, and tests both outside the checkout.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_build_tools
need git command -v git
need clang-tidy command -v clang-tidy
need python3-venv python3 -c 'import ensurepip'
need python3-dev python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
install_missing

# Nothing is compiled at installation, so let the first import leave its bytecode for the rest.
unset PYTHONDONTWRITEBYTECODE
root=$PWD
venv=$tools/python
scratch=$(mktemp -d)
trap 'wait; rm -rf "$scratch"' EXIT

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

lint_native() {
    local headers file
    headers=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
    for file in integrations/python/*/*.c; do
        clang-tidy --quiet "$file" -- -std=c11 -fno-caret-diagnostics -Iinclude -isystem "$headers"
    done
    # Following every path through the standard containers would take a quarter of this script's time.
    clang-tidy --quiet integrations/python/*/*.cpp -- -std=c++17 -fno-caret-diagnostics -Iinclude \
        -Xclang -analyzer-config -Xclang c++-stdlib-inlining=false
}

lint_python() {
    "$venv/bin/ruff" check --no-cache
    "$venv/bin/ruff" format --no-cache --check
    "$venv/bin/mypy" --cache-dir=/dev/null
}

# The script that writes the race into the manual takes what `weir bench` prints today.
test_race_report() {
    cp docs/race.md "$scratch"
    bazel-bin/cli/weir bench --json --conf backend=host --only traces,pair --peers weir bench/traces/hypre-*.csv >"$scratch/race.json"
    "$venv/bin/python" bench/python/race_report.py "$scratch/race.json" --page "$scratch/race.md"
    grep -q '^| Allocator | .hypre-amg-pcg. | .hypre-smg. | Traces' "$scratch/race.md"
    "$venv/bin/python" -c 'import sys, xml.dom.minidom; xml.dom.minidom.parse(sys.argv[1])' "$scratch/race.svg"
    grep -q '>weir</text>' "$scratch/race.svg"
}

# test_from FOLDER TESTS: the package is in no other folder on the path.
test_from() {
    cd "$scratch"
    PYTHONPATH=$scratch/$1 WEIR_STAND_IN=$scratch/libcuda.so.1 \
        "$venv/bin/pytest" --quiet -p no:cacheprovider --basetemp="$scratch/$1-tests" "$root/integrations/python/tests/$2"
}

[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
(
    run_bazel build --noshow_progress //test/fake:libcuda.so.1 //cli:weir
    cp bazel-bin/test/fake/libcuda.so.1 "$scratch"
    # Unoptimised, to save time: this copy shows only that the route works.
    CFLAGS=-O0 pip_install --target "$scratch/git" "git+file://$root"
    lint_native
) &
background=$!

# PyTorch is left out: its CUDA build is gigabytes, and its hooks are tested without it.
pip_install build==1.6.1 mypy==2.5.0 pytest==9.2.0 ruff==0.17.8 cupy-cuda13x==14.2.0 numba-cuda==0.30.4 numba==0.68.0 \
    nvidia-cuda-runtime==13.0.96
# This builds the sdist, and the wheel from that.
CFLAGS=-Werror CXXFLAGS=-Werror "$venv/bin/python" -m build --outdir "$scratch" >"$scratch/build.log" 2>&1 ||
    { cat "$scratch/build.log" && exit 1; }
pip_install --target "$scratch/wheel" "$scratch"/weir-*.whl
wait "$background"

(
    lint_python
    test_race_report
    test_from git test_package.py
) &
background=$!
(test_from wheel "")
wait "$background"
