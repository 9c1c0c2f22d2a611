#!/usr/bin/env bash
# Usage: tools/compare_adapter.sh amrex|sundials|ginkgo PREFIX SIZE...
# Builds weir and that adapter's example against the library that is installed in PREFIX, for a CPU or for CUDA. Then
# prints the time and peak memory of each allocator, on SIZE^3 cells. AMReX must be a shared 3D build.
set -euo pipefail
case ${1:-} in
amrex) allocators=(own own-growing weir) ;;
sundials) allocators=(own weir weir-ordered) ;;
ginkgo) allocators=(own own-ordered weir weir-ordered) ;;
*) allocators=() ;;
esac
if ((${#allocators[@]} == 0 || $# < 3)) || [[ ! -d $2 ]]; then
    echo "usage: $0 amrex|sundials|ginkgo PREFIX SIZE..., where PREFIX is where the library is installed" >&2
    exit 2
fi
prefix=$(realpath "$2")
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
need build-essential command -v c++
need cmake command -v cmake
install_missing
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

quietly cmake -S integrations -B "$out" -DCMAKE_BUILD_TYPE=Release -DADAPTER="$1" -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build "$out" --target example --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
status=0
for size in "${@:3}"; do
    for allocator in "${allocators[@]}"; do
        "$out/example" "$allocator" "$size" || status=1
    done
done
exit $status
