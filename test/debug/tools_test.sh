#!/usr/bin/env bash
# A plain libweir.so shows its blocks to AddressSanitizer and to compute-sanitizer, and checks them at exit.
set -euo pipefail
export LD_LIBRARY_PATH=$PWD:$PWD/test/fake ASAN_OPTIONS=detect_leaks=0:symbolize=0
host=0 device=1 managed=2 pinned=3
plain=$TEST_TMPDIR/plain sanitized=$TEST_TMPDIR/sanitized

# says WORDS CONF PROGRAM ARGUMENT...: with no WORDS, it must succeed in silence.
says() {
    local output
    output=$(WEIR_CONF=$2 "${@:3}" 2>&1 || echo failed)
    [[ $output == *"$1"* && (-n $1 || -z $output) ]] || { echo "${*:2}: expected '$1', got '$output'" && exit 1; }
}

cc -Iinclude test/debug/faulty_program.c -L. -lweir -o "$plain"
says "past the end of a block" backend=cuda,debug=on "$plain" $pinned overrun
says "write after free" backend=host,debug=on "$plain" $device after_free
says "" backend=cuda,debug=on "$plain" $managed none

cc -fsanitize=address -Iinclude test/debug/faulty_program.c -L. -lweir -o "$sanitized"
for checks in off on; do
    for kind in $host $device $managed $pinned; do
        says "" backend=host,debug=$checks "$sanitized" "$kind" none
        says use-after-poison backend=host,debug=$checks "$sanitized" "$kind" overrun
        says use-after-poison backend=host,debug=$checks "$sanitized" "$kind" after_free
    done
done
for kind in $managed $pinned; do
    says use-after-poison backend=cuda "$sanitized" "$kind" after_idle_free
    says "" backend=cuda "$sanitized" "$kind" after_free # A queued callback could be doing that.
    says use-after-poison backend=cuda,debug.annotate=early "$sanitized" "$kind" after_free
    says use-after-poison backend=cuda,debug=on "$sanitized" "$kind" overrun
done
says "" backend=host,debug.annotate=off "$sanitized" $host overrun

headers=${CUDA_HOME:-/usr/local/cuda}/include
if [[ ! -f $headers/nvtx3/nvToolsExtMem.h ]]; then
    echo "SKIPPED: the notes for compute-sanitizer, since $headers has no nvtx3/nvToolsExtMem.h; set CUDA_HOME"
    exit 0
fi
export NVTX_INJECTION64_PATH=$TEST_TMPDIR/libsanitizer.so
cc -std=gnu11 -Wall -Werror -shared -fPIC -DNVTX_NO_IMPL -isystem "$headers" test/debug/sanitizer_tool.c \
    -o "$NVTX_INJECTION64_PATH"
says "" backend=cuda,debug.annotate=off "$plain" $device untouched
says "" backend=cuda "$plain" $device range # A heap there would outlive the arena.
diff - <(WEIR_CONF=backend=cuda "$plain" $device untouched || echo failed) <<'END'
heap of 2097152
region of 2000
resized to 1000
region of 8
region gone
region gone
heap gone
END
