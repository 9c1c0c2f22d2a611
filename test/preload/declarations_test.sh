#!/usr/bin/env bash
# Each wrapped form is in the Toolkit's list under that version, and takes that many words.
set -euo pipefail
typedefs=${CUDA_HOME:-/usr/local/cuda}/include/cudaTypedefs.h
if ! grep -qs cuCtxCreate_v12050 "$typedefs"; then
    echo "SKIPPED: there is no $typedefs from CUDA 12.5 or later; set CUDA_HOME"
    exit 0
fi
newest=$(sed -n 's/^#define CUDA_VERSION //p' "${typedefs%/*}/cuda.h")
checked=0
while read -r symbol version count; do
    ((version <= newest)) || continue
    form=PFN_${symbol%%_*}_v$version
    [[ $symbol == *_ptsz ]] && form+=_ptsz
    commas=$(grep -F "*$form)" "$typedefs" | head -n 1 | tr -cd ',;') || true
    [[ ${#commas} == "$count" ]] || { echo "$symbol: $form takes ${#commas} arguments, not $count" && exit 1; }
    checked=$((checked + 1))
done < <(sed -n -E 's/^PRELOAD_WRAP\((\w+), ([0-9]+), ([0-9]+).*/\1 \2 \3/p
                    s/^PRELOAD_WRAP_OPEN\((\w+), ([0-9]+).*/\1 \2 3/p' preload/cuda_functions.def)
((checked > 0))
