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
check test/tools/cuda_declarations_stand_in.c
sed -nE 's/^ +(CU[A-Za-z0-9_]+) = ([^,]+),?$/_Static_assert(\1 == \2, "\1");/p' test/fake/cuda_api.h |
    check -include cuda.h -x c -
