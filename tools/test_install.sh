#!/usr/bin/env bash
# Installs weir outside the checkout, and builds and runs a program in each way that docs/install.md offers.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
# shellcheck source=tools/checks.sh
source tools/checks.sh
need_build_tools
need clang command -v clang
need cmake command -v cmake
need gfortran command -v gfortran
need git command -v git
need ninja-build command -v ninja
need pkgconf command -v pkg-config
install_missing

checkout=$PWD
version=$(<VERSION)
scratch=$(realpath "$(mktemp -d)")
trap 'wait; rm -rf "$scratch"' EXIT
origin=$scratch/origin
export WEIR_CONF=backend=host
unset DESTDIR LD_LIBRARY_PATH

links_shared_weir() {
    [[ $(readelf -d "$1") == *"[libweir.so.0]"* ]]
}

# runs_as shared|static PROGRAM
runs_as() {
    local linked=static
    ! links_shared_weir "$2" || linked=shared
    [[ $linked == "$1" ]] || fail "$2 has the $linked library"
    "$2" || fail "$2 exited with $?"
}

# The URL is that of a copy of the working tree, so that changes which are not committed are tested too.
make_origin() {
    mkdir "$origin"
    git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -c | tar -x -C "$origin"
    git -C "$origin" init --quiet --initial-branch=main
    git -C "$origin" add .
    git -C "$origin" -c user.name=test -c user.email=test@invalid -c commit.gpgsign=false commit --quiet --message=test
}

test_bazel() {
    local user=$scratch/bazel
    mkdir "$user"
    sed "s|COMMIT|$(git -C "$origin" rev-parse HEAD)|; s|URL|file://$origin|" \
        packaging/test/WORKSPACE.in >"$user/WORKSPACE"
    cp packaging/test/BUILD.in "$user/BUILD"
    cp examples/quickstart.c "$user"
    cd "$user"
    trap 'bazel clean --expunge 2>/dev/null' EXIT
    run_bazel run //:program >"$scratch/bazel.log" 2>&1 || fail "$(<"$scratch/bazel.log")"
    echo "Another workspace builds weir from a git URL."
}

test_pkg_config() {
    export PKG_CONFIG_PATH=$1/lib/pkgconfig
    [[ $(pkg-config --modversion weir weir-static | uniq) == "$version" ]] || fail "pkg-config gives another version"
    # pkg-config escapes the spaces in a path, and only eval undoes that.
    eval "cc examples/quickstart.c $(pkg-config --cflags --libs weir) -Wl,-rpath,$(pkg-config --variable=libdir weir)" \
        '-o "$scratch/shared"'
    eval "cc examples/quickstart.c $(pkg-config --cflags --libs weir-static)" '-Wl,--gc-sections -o "$scratch/static"'
    eval "test -f $(pkg-config --variable=fortran_source weir)"
    runs_as shared "$scratch/shared"
    runs_as static "$scratch/static"
}

test_cmake() {
    local user=$scratch/cmake
    mkdir "$user"
    cp packaging/test/CMakeLists.txt examples/quickstart.c integrations/fortran/example.f90 \
        integrations/cpp/examples/owners.cpp "$user"
    quietly cmake -S "$user" -B "$user/build" -DCMAKE_PREFIX_PATH="$1" -Werror=dev
    quietly cmake --build "$user/build"
    runs_as static "$user/build/static"
    for program in shared owners grid; do
        runs_as shared "$user/build/$program"
    done
}

exports_of() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

test_libraries() {
    [[ $(readlink "$1/lib/libweir.so") == libweir.so.0 ]] || fail "libweir.so is not a link to libweir.so.0"
    [[ $(ar t "$1/lib/libweir.a") == weir.o ]] || fail "libweir.a is not one object"
    diff <(exports_of "$1/lib/libweir.a") <(exports_of --dynamic "$1/lib/libweir.so")
    cc -shared -Wl,--whole-archive "$1/lib/libweir.a" -Wl,--no-whole-archive,-z,defs,-z,text -o "$scratch/wrapper.so"
    for library in libweir_preload.so libweir_dbcsr.so libweir_kokkos.so; do
        [[ $(ldd "$1/lib/$library") == *"=> $1/lib/libweir.so.0 "* ]] || fail "$library does not find libweir.so"
    done
}

# The program calls the stand-in driver, and the preload must find the program's own copy of weir to serve it.
test_preload() {
    local driver=$checkout/bazel-bin/test/fake output
    output=$("$1/bin/weir" run -- true 2>&1)
    [[ $output == *"true made no GPU allocation"* ]] || fail "weir run: $output"
    output=$("$1/bin/weir" run --trace "$scratch/own.weir" -- "$scratch/shared" 2>&1)
    [[ -s $scratch/own.weir && $output == *"only if it calls weir itself" ]] || fail "weir run --trace: $output"
    for library in libweir.a libweir.so; do
        cc -DLINKS_WEIR -I. -I"$1/include" test/preload/linked_program.c "$1/lib/$library" "$driver/libcuda.so.1" \
            -Wl,--gc-sections,-rpath,"$driver" -o "$scratch/linked"
        output=$(WEIR_CONF='' "$1/bin/weir" run -- "$scratch/linked" 2>&1)
        [[ $output == *"its own weir made 11 allocations"* ]] || fail "weir run with $library: $output"
    done
}

test_running_program_survives() {
    mkfifo "$scratch/started" "$scratch/finish"
    # shellcheck disable=SC2016 # The inner shell expands these.
    "$1/bin/weir" run -- sh -c 'echo >"$0/started"; read -r _ <"$0/finish"' "$scratch" 2>/dev/null &
    local running=$! status=0
    read -r _ <"$scratch/started"
    bazel-bin/install "$1" || status=$?
    echo >"$scratch/finish"
    wait $running || fail "a running program did not survive an installation"
    ((status == 0)) || fail "cannot install over a running program"
}

test_refusals() {
    local install=$checkout/bazel-bin/install
    refuses "give one folder" "$install"
    refuses "give one folder" "$install" ""
    refuses "give one folder" "$install" --prefix="$scratch/a"
    refuses "give one folder" "$install" "$scratch/two" words
    touch "$scratch/file"
    refuses "Not a directory" "$install" "$scratch/file/prefix"

    mkdir -p "$scratch/blocked/lib/libweir.so"
    refuses "a folder is in the way" "$install" "$scratch/blocked"
    [[ -z $(find "$scratch/blocked" ! -type d) ]] || fail "a refused installation left files behind"

    local as_user=()
    ((EUID != 0)) || as_user=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override)
    mkdir -p "$scratch/locked/lib"
    chmod 555 "$scratch/locked/lib"
    if "${as_user[@]}" test ! -w "$scratch/locked/lib" 2>/dev/null; then
        refuses "Permission denied" "${as_user[@]}" "$install" "$scratch/locked"
    else
        echo "SKIPPED: installing in a folder that cannot be written, since this user can write anywhere"
    fi
}

test_tarball() {
    local tarball=bazel-bin/packaging/weir.tar.gz
    mkdir "$scratch/unpacked"
    tar -xzf $tarball -C "$scratch/unpacked"
    diff -r "$scratch/unpacked/weir-$version" "$1"
    (test_pkg_config "$scratch/unpacked/weir-$version")

    cp README.md "$scratch"
    packaging/pack.sh VERSION "$scratch/first.tar.gz" README.md doc LICENSE doc
    sleep 1
    (umask 077 && packaging/pack.sh VERSION "$scratch/second.tar.gz" LICENSE doc "$scratch/README.md" doc)
    cmp "$scratch/first.tar.gz" "$scratch/second.tar.gz"
}

# Every path with its mode, and what does not depend on the compiler: a text's hash, or a library's names.
describe_tree() {
    local file
    cd "$1"
    find . ! -type d -printf '%p %m %l\n' | sort
    find . -type f | sort | while read -r file; do
        case $file in
        ./bin/* | ./libexec/*) ;;
        *.a) exports_of "$file" ;;
        *.so | *.so.*) exports_of --dynamic "$file" | grep -v '^_' && objdump -p "$file" | grep SONAME ;;
        *) sha256sum "$file" ;;
        esac
    done
}

# CI has time for one build with CMake. So this one tries FetchContent and Clang too, and does not optimise.
test_cmake_build() {
    local user=$scratch/embedding built="$scratch/by cmake"
    mkdir "$user"
    cp packaging/test/embedding/CMakeLists.txt examples/quickstart.c integrations/fortran/example.f90 "$user"
    CC=clang CFLAGS="-O0 -Werror" quietly cmake -G Ninja -S "$user" -B "$user/a b" -Werror=dev \
        -DWEIR_COMMAND=ON -DURL="file://$origin" -DCOMMIT=main
    quietly cmake --build "$user/a b" --parallel "$(nproc)"
    runs_as static "$user/a b/static"
    runs_as shared "$user/a b/shared"
    runs_as shared "$user/a b/grid"
    quietly cmake --install "$user/a b" --prefix "$built"
    rm -r "$user/a b"
    diff <(describe_tree "$1") <(describe_tree "$built") || fail "CMake installs another tree than Bazel"
    [[ $(strings "$built/lib/libweir.so") == *"commit: $(git -C "$origin" rev-parse HEAD)"*Clang*"-O0 -Werror"* ]] ||
        fail "weir_build_info does not tell of this build"
    test_libraries "$built"
    test_preload "$built"

    local bare=(cmake -S "$user" -B "$user/bare" -DSOURCES="$origin" -DCMAKE_FIND_ROOT_PATH="$user"
        -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY)
    [[ $("${bare[@]}" 2>&1) == *"Leaving out the weir command"*Jansson*"Build files have been written"* ]] ||
        fail "without the command's libraries, CMake does not go on and say what it leaves out"
    refuses "not found: Jansson" "${bare[@]}" -DWEIR_COMMAND=ON
    refuses "Give AUTO, ON or OFF" "${bare[@]}" -DWEIR_COMMAND=perhaps
}

make_origin
test_bazel &
other_workspace=$!

run_bazel build --noshow_progress //test/fake:libcuda.so.1
# A relative prefix starts from where the user stands, which is not the root of the workspace.
(cd docs && umask 077 && run_bazel run --noshow_progress //:install -- "$(realpath --relative-to=. "$scratch")/a b")
prefix="$scratch/moved away"
mv "$scratch/a b" "$prefix"
[[ -z $(find "$prefix" ! -perm -o=r) ]] || fail "other users cannot read the installation"
grep -rqF "$checkout" "$prefix" && fail "the installation names the checkout"
for header in include/weir/* integrations/*/include/weir/*; do
    cmp "$header" "$prefix/include/weir/${header##*/}"
done

(test_pkg_config "$prefix")
test_cmake "$prefix"
test_libraries "$prefix"
test_preload "$prefix"
test_running_program_survives "$prefix"
test_tarball "$prefix"
test_refusals
test_cmake_build "$prefix"

(cd "$scratch" && DESTDIR=staged "$checkout/bazel-bin/install" /../opt/weir)
diff -r "$scratch/staged/opt/weir" "$prefix"

wait $other_workspace
echo "Every way of installing works."
