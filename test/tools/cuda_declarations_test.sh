#!/usr/bin/env bash
set -euo pipefail
headers=${CUDA_HOME:-/usr/local/cuda}/include
if ! grep -qs cuCtxRecordEvent "$headers/cuda.h"; then
    echo "SKIPPED: $headers has no cuda.h from CUDA 12.5 or later; set CUDA_HOME"
    exit 0
fi
check() {
    cc -std=c11 -Wall -Werror -fsyntax-only -I. -isystem "$headers" "$@"
}
check test/tools/cuda_declarations.c
check -include cuda.h test/tools/cuda_declarations_layout.c
check test/tools/cuda_declarations_layout.c
