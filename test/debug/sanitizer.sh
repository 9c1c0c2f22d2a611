#!/usr/bin/env bash
# On a real GPU, compute-sanitizer and debug=on each find the overrun of examples/overrun.cu: sanitizer.sh weir_overrun
set -euo pipefail
program=$1
export PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

# says WORDS CONF COMMAND...
says() {
    local output
    output=$(WEIR_CONF=$2 "${@:3}" 2>&1 || true)
    [[ $output == *"$1"* ]] || { echo "$2 ${*:3}: expected '$1', got '$output'" && exit 1; }
}

says "8 bytes changed, from offset 8192 to 8199" debug=on "$program"
if ! command -v compute-sanitizer >/dev/null; then
    echo "SKIPPED: compute-sanitizer, which is not on PATH"
    exit 0
fi
for conf in "" debug=on device.pooling=off; do
    says "Invalid __global__ write of size 8" "$conf" compute-sanitizer "$program"
    says "ERROR SUMMARY: 0 errors" "$conf" compute-sanitizer "$program" fixed
done
says "ERROR SUMMARY: 0 errors" debug.annotate=off compute-sanitizer "$program"
echo "compute-sanitizer finds the overrun of a pooled block."
