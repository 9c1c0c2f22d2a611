#!/usr/bin/env bash
# Usage: tools/test_torch.sh [VERSION]
# Sends tensors between processes of a real CUDA build of PyTorch, over the stand-in driver. It downloads gigabytes.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
need_build_tools
need clang-tidy command -v clang-tidy
need python3-venv python3 -c 'import ensurepip'
need python3-dev python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
install_missing

version=${1:-2.11.0}
root=$PWD
venv=$tools/torch-$version
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

unset PYTHONDONTWRITEBYTECODE
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
pip_install "torch==$version" numpy pytest==9.2.0 'nvidia-cuda-crt==13.*'
pip_install --target "$scratch/package" "$root"
cuda=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/nvidia/cu13
[[ -f $cuda/lib/libcudart.so.13 ]] || { echo "PyTorch $version on PyPI is not built for CUDA 13; take 2.11 or later." >&2 && exit 1; }

run_bazel build --noshow_progress //test/fake:libcuda.so.1
cp bazel-bin/test/fake/libcuda.so.1 "$scratch"
runtime=integrations/python/tests/runtime/cudart.c
clang-tidy --quiet "$runtime" -- -std=c11 -fno-caret-diagnostics -isystem "$cuda/include"
cc -std=c11 -Wall -Wextra -Werror -shared -fPIC -isystem "$cuda/include" -o "$scratch/libcudart.so.13" "$runtime" \
    "$scratch/libcuda.so.1" -Wl,-soname,libcudart.so.13,--default-symver,-z,defs,-rpath,"$scratch"

on_the_stand_in() {
    LD_PRELOAD="$scratch/libcudart.so.13 $cuda/lib/libcudart.so.13" FAKE_CUDA_SPEAKS=1 \
        WEIR_STAND_IN=$scratch/libcuda.so.1 PYTHONPATH=$scratch/package "$venv/bin/python" "$@"
}

cd "$scratch"
on_the_stand_in -c 'import torch; assert torch.cuda.is_available(), "the tests would all be skipped"'
on_the_stand_in -m pytest --quiet -p no:cacheprovider "$root/integrations/python/tests/test_torch_sharing.py"
# Only to keep the benchmark working: the stand-in's times mean nothing.
on_the_stand_in "$root/bench/python/torch_loader.py" --rounds 1 | tail -n 1
