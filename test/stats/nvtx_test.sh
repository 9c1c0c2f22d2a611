#!/usr/bin/env bash
# The slow paths show as ranges in a tool, and a tool that cannot be used changes nothing.
set -euo pipefail
export WEIR_CONF=backend=cuda LD_LIBRARY_PATH=$PWD/test/fake
program=test/stats/nvtx_program
tool=$TEST_TMPDIR/tool.so

steps=$($program)
for useless in "" "$tool" libc.so.6; do
    diff <(echo "$steps") <(NVTX_INJECTION64_PATH=$useless $program || echo failed)
done

headers=${CUDA_HOME:-/usr/local/cuda}/include
if [[ ! -f $headers/nvtx3/nvToolsExt.h ]]; then
    echo "SKIPPED: the ranges, since $headers has no nvtx3/nvToolsExt.h; set CUDA_HOME"
    exit 0
fi
cc -std=gnu11 -Wall -Werror -shared -fPIC -DNVTX_NO_IMPL -isystem "$headers" test/stats/nvtx_tool.c -o "$tool"
export NVTX_INJECTION64_PATH=$tool
diff <(echo "$steps") <(TOOL_DECLINES=1 $program || echo failed)

# CUDA 12.4 has no events for a whole device, so weir waits in another way.
for version in 13000 12040; do
    diff - <(FAKE_CUDA_VERSION=$version $program || echo failed) <<'END'
weir_malloc(&ptr, 8 << 20, WEIR_DEVICE)
domain weir
[grow device memory by 8 MiB: 8388608]
weir_free(ptr)
weir_trim()
[wait for device 0]
[shrink device memory by 8 MiB: 8388608]
weir_malloc_async(&ptr, 4 << 20, WEIR_PINNED, NULL)
[grow pinned memory by 4 MiB: 4194304]
weir_free_async(ptr, NULL)
weir_trim()
[wait for a stream of device 0]
[shrink pinned memory by 4 MiB: 4194304]
weir_shutdown()
weir_malloc(&ptr, 100, WEIR_HOST)
[grow host memory by 2 MiB: 2097152]
weir_free(ptr)
weir_malloc(&ptr, 100, WEIR_HOST)
weir_shutdown()
[shrink host memory by 2 MiB: 2097152]
END
done
