#!/usr/bin/env bash
# Usage: tools/test_manual.sh [PAGE...]
# Checks the snippets, links and names of the manual, by the rules at the top of test/manual/check.py. Commands run
# with weir installed in a home folder of their own, on the stand-in driver, beside a ./solver that calls that driver.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
need_build_tools
need git command -v git
need mpich command -v mpirun
need pkgconf command -v pkg-config
need python3 command -v python3
install_missing

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
unset DESTDIR WEIR_CONF WEIR_CONF_FILE
prefix=$scratch/.local
run_bazel build --noshow_progress //test/fake:libcuda.so.1 //test/preload:linked_program
run_bazel run --noshow_progress //:install -- "$prefix"

# The pages' bazel runs in the checkout with this environment, since any other would make it build everything again.
cat >"$prefix/bin/bazel" <<END
#!/usr/bin/env bash
unset LD_LIBRARY_PATH
$(declare -p HOME PATH ${LD_LIBRARY_PATH+LD_LIBRARY_PATH})
source ${PWD@Q}/tools/setup.sh
run_bazel "\$@"
END
chmod +x "$prefix/bin/bazel"

check() {
    HOME=$scratch PATH=$prefix/bin:$PATH LD_LIBRARY_PATH=$PWD/bazel-bin/test/fake \
        MANUAL_SOLVER=$PWD/bazel-bin/test/preload/linked_program python3 test/manual/check.py "$@"
}

# Each line of mistakes.txt is what the check must say, and then a page that makes it say so.
test_the_check_can_fail() {
    local words text count=0 said
    while IFS='|' read -r words text; do
        count=$((count + 1))
        printf '%b\n' "$text" >"$scratch/mistake$count.md"
    done <test/manual/mistakes.txt
    said=$(check "$scratch"/mistake*.md) && fail "pages with mistakes pass"
    count=0
    while IFS='|' read -r words text; do
        count=$((count + 1))
        grep -q "^FAILED: .*/mistake$count.md:.*$words" <<<"$said" || fail "the check misses the mistake in: $text"
    done <test/manual/mistakes.txt
}

if (($# == 0)); then
    test_the_check_can_fail
    tools/site.sh
    set -- README.md CONTRIBUTING.md docs/*.md
fi
check "$@"
echo "The manual's snippets, links and names hold."
