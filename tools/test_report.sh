#!/usr/bin/env bash
# Lints the script and the style of `weir report`, and tests its pages in a headless Chromium.
# With --picture it also makes docs/report.png again.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
source tools/checks.sh
[[ $# == 0 || $* == --picture ]] || fail "usage: tools/test_report.sh [--picture]"
need_build_tools
need chromium-headless-shell command -v chromium-headless-shell
need python3 test -x /usr/bin/python3
[[ $# == 0 ]] || need pngquant command -v pngquant
install_missing
from_conda_forge biome biome=2.4.10
run_bazel build --noshow_progress //cli:weir

(cd cli/report/page && "$tools/biome/bin/biome" check --error-on-warnings --colors=off)

pages=$(mktemp -d)
trap 'rm -r "$pages"' EXIT
env -u WEIR_CONF -u WEIR_CONF_FILE -u PYTHONOPTIMIZE /usr/bin/python3 -B test/report/page_check.py bazel-bin/cli/weir "$pages"
[[ $# == 0 ]] || pngquant --force --strip --nofs --output docs/report.png 128 "$pages/report.png"
