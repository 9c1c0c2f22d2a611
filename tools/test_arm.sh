#!/usr/bin/env bash
# Cross-compiles for aarch64 and glibc 2.28, and runs tests under QEMU with 64 KiB pages, as on Grace Hopper.
# With --all it optimises and runs all that ctest has, which takes many minutes. CI has time only for a part.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
[[ $# == 0 || $* == --all ]] || fail "usage: tools/test_arm.sh [--all]"
need cmake command -v cmake
need ninja-build command -v ninja
need qemu-user command -v qemu-aarch64
install_missing
from_conda_forge arm gcc_impl_linux-aarch64=14 sysroot_linux-aarch64=2.28

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cross=$tools/arm/bin/aarch64-conda-linux-gnu

# With large pages QEMU leaves the loader's debugging sections in memory that the loader takes to be zero.
mkdir "$scratch/lib"
ln -s lib "$scratch/lib64"
cp -L "$tools"/arm/aarch64-conda-linux-gnu/sysroot/lib64/{ld-linux-aarch64.so.1,lib{c,m}.so.6,libdl.so.2,libpthread.so.0} \
    "$("$cross-gcc" -print-file-name=libgcc_s.so.1)" "$scratch/lib"
"$cross-strip" "$scratch/lib/ld-linux-aarch64.so.1"

emulator="qemu-aarch64;-p;65536;-L;$scratch" c_flags=-Werror targets=(all)
# QEMU ignores madvise, and its munmap does not round up to a large page.
choice=(--exclude-regex 'a_fork_does_not_part_the_host|other_threads_take_pages|a_release_of_registered_pages')
if (($# == 0)); then
    # QEMU takes seconds over the addresses that the stand-in would reserve.
    emulator+=";-R;15G"
    c_flags+=" -O0"
    targets=(weir_test_{runner,host,preload}_program)
    choice=(--tests-regex '^runner/|^host/(lock|address_map|blocks)/|^preload/(quick/|.*(dlsym|aligned|s18_a_peer))')
fi
CC=$cross-gcc CFLAGS=$c_flags quietly cmake -G Ninja -S . -B "$scratch/build" -DWEIR_TESTS=ON -DWEIR_COMMAND=OFF \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$emulator"
quietly cmake --build "$scratch/build" --parallel "$(nproc)" --target "${targets[@]}"
ctest --test-dir "$scratch/build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${choice[@]}" |
    grep -v -e ' Start ' -e ' Passed '
