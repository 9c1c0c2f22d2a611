#!/usr/bin/env bash
# Builds the tarball to publish against glibc 2.28, that of Rocky Linux 8, tests it on that glibc and writes it to dist/.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../tools/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
[[ $# == 0 && $(uname -m) == x86_64 ]] || fail "usage: packaging/release.sh, on x86-64"
need cmake command -v cmake
need make command -v make
install_missing
from_conda_forge release gcc_impl_linux-64=14 sysroot_linux-64=2.28 elfutils jansson=2.14 patchelf zlib

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
version=$(<VERSION)
conda=$tools/release
old_libraries=$conda/x86_64-conda-linux-gnu/sysroot/lib64
old_loader=$old_libraries/ld-linux-x86-64.so.2
export CC=$conda/bin/x86_64-conda-linux-gnu-gcc

build() {
    rm -f "$conda/include/iconv.h" # The system has only the C library's iconv.
    # conda's own specs would put its folder in every run path.
    "$CC" -dumpspecs >"$scratch/specs"
    CFLAGS="-Werror -fstack-protector-strong" LDFLAGS="-specs=$scratch/specs -Wl,-z,relro,-z,now,-rpath-link,$conda/lib" \
        quietly cmake -S . -B "$scratch/build" -DWEIR_COMMAND=ON -DWEIR_TESTS=ON -DCMAKE_PREFIX_PATH="$conda" \
        -DCMAKE_INSTALL_RPATH_USE_LINK_PATH=OFF -DCMAKE_SYSTEM_NAME=Linux \
        -DCMAKE_CROSSCOMPILING_EMULATOR="$old_loader;--library-path;$old_libraries:$conda/lib"
    quietly cmake --build "$scratch/build" --parallel "$(nproc)"
    quietly ctest --test-dir "$scratch/build" --parallel "$(nproc)" --output-on-failure --no-tests=error
    quietly cmake --install "$scratch/build" --prefix "$scratch/tree"
    local contents
    mapfile -d '' contents < <(cd "$scratch/tree" && find . -type f -printf "$scratch/tree/%P\0%h\0" | sed -z 's|^\./||')
    packaging/pack.sh VERSION "$scratch/weir.tar.gz" "${contents[@]}"
}

# The command's libraries are the system's, so it may ask for no symbol newer than Rocky Linux 8 has.
check_symbol_versions() {
    local limit newest
    for limit in GLIBC_2.28 ZLIB_1.2.11 ELFUTILS_0.182; do
        newest=$({ echo $limit && objdump -p "$1"/{bin/*,libexec/*,lib/*.so} | grep -o "${limit%_*}_[0-9.]\+"; } |
            sort -V | tail -1) || true
        [[ $newest == "$limit" ]] || fail "the release needs $newest"
    done
}

run_on_old_glibc() {
    local driver=$scratch/build/test/portable output
    "$CC" -I. -I"$1/include" test/preload/linked_program.c "$driver/libcuda.so.1" -o "$scratch/solver"
    for program in "$1/bin/weir" "$scratch/solver"; do
        "$conda/bin/patchelf" --set-interpreter "$old_loader" "$program"
    done
    output=$(LD_LIBRARY_PATH=$old_libraries:$conda/lib:$driver "$1/bin/weir" run -- "$scratch/solver" 2>&1)
    [[ $output == *"weir: pooled "* ]] || fail "weir run on glibc 2.28: $output"
}

build
tar -xzf "$scratch/weir.tar.gz" -C "$scratch"
! grep -rlF -e "$conda" -e "$PWD" "$scratch/weir-$version" || fail "those files name a folder of this machine"
check_symbol_versions "$scratch/weir-$version"
run_on_old_glibc "$scratch/weir-$version"
mkdir -p dist
cp -v "$scratch/weir.tar.gz" "dist/weir-$version-linux-x86_64.tar.gz"
