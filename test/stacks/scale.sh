#!/usr/bin/env bash
# Measures `weir report` on 256 ranks of 100,000 calls with stacks. Needs GNU time, and //cli:weir built.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cc -O0 -g -D_GNU_SOURCE -Iinclude test/stacks/rank.c bazel-bin/libweir.so.0 "-Wl,-rpath,$PWD/bazel-bin" -o "$scratch/rank"
for rank in {0..255}; do
    PMI_RANK=$rank WEIR_CONF="backend=host,stacks=on,trace=$scratch/run.%r.weir" "$scratch/rank" "$rank"
done
env time -f '%e s, of which %U s + %S s of CPU; %M KiB' bazel-bin/cli/weir report "$scratch"/run.*.weir -o "${1:-$scratch/run.html}"
