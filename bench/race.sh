#!/usr/bin/env bash
# Builds weir and a plugin for each peer, and runs the race: bench/race.sh [FLAG OF weir bench...]
# It needs a CUDA 13 toolkit, and takes RMM and PyTorch from PyPI unless TORCH_DIR names an installed torch package.
set -euo pipefail
caller=$PWD
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../tools/setup.sh"
# shellcheck source=bench/plugins/build.sh
source bench/plugins/build.sh
[[ -d $cuda/include/cccl ]] || { echo "$cuda is not a CUDA 13 toolkit; set CUDA_HOME" >&2 && exit 1; }
need_build_tools
need python3-venv python3 -m ensurepip --version
install_missing >&2

run_bazel build --noshow_progress //cli:weir
mkdir -p build/plugins
flags=()
for name in toolkit rmm torch; do
    build_plugin $name build/plugins
    flags+=(--plugin "$PWD/build/plugins/$name.so")
done
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64
weir=$PWD/bazel-bin/cli/weir
traces=("$PWD"/bench/traces/*.csv)
cd "$caller"
exec "$weir" bench "${flags[@]}" "$@" "${traces[@]}"
