#!/usr/bin/env bash
# Installs what is missing, builds weir, and replays a real trace. Arguments replace the trace and its flags.
set -euo pipefail
caller=$PWD
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_build_tools
install_missing
run_bazel build //:libweir.so //cli:weir
weir=$PWD/bazel-bin/cli/weir
(($# > 0)) || set -- "$PWD/bench/traces/hypre-amg-pcg.csv" --passes 4
cd "$caller"
"$weir" replay "$@"
