#!/usr/bin/env bash
# Installs the files of the release tarball, so that the two cannot differ.
set -euo pipefail
umask 022

usage="usage: [DESTDIR=FOLDER] bazel run //:install -- PREFIX"

fail() {
    echo "weir install: $*" >&2
    exit 1
}

[[ ${1-} != --help ]] || { echo "$usage" && exit; }
[[ $# == 1 && -n $1 && $1 != -* ]] || fail "give one folder to install in, such as ~/.local"$'\n'"$usage"

tarballs=("$0".runfiles/*/packaging/weir.tar.gz)
[[ -f ${tarballs[0]} ]] || fail "there is no weir.tar.gz under $0.runfiles"$'\n'"$usage"
stage=$(mktemp -d)
partial=
trap 'rm -rf "$stage" "$partial"' EXIT
tar -xzf "${tarballs[0]}" -C "$stage" --strip-components=1 --no-same-owner

# Bazel runs this in a folder of its own.
cd "${BUILD_WORKING_DIRECTORY:-.}"
prefix=$1
[[ $prefix == /* ]] || prefix=$PWD/$prefix
if [[ -n ${DESTDIR-} ]]; then
    # Without its "..", the prefix cannot lead out of DESTDIR.
    prefix=$(realpath -m -- "$DESTDIR")$(realpath -ms -- "$prefix")
fi
# In this order a library comes before its link.
mapfile -t files < <(find "$stage" ! -type d -printf '%P\n' | sort --reverse)

# Find every obstacle first, so that a failure does not leave a mix of two versions.
for file in "${files[@]}"; do
    folder=$prefix/${file%/*}
    reason=$(mkdir -p "$folder" 2>&1) || fail "cannot install in $prefix: ${reason#mkdir: }"
    [[ -w $folder ]] || fail "cannot write to $folder; choose another prefix, or run bazel-bin/install as its owner"
    [[ ! -d $prefix/$file ]] || fail "cannot install $prefix/$file: a folder is in the way"
done

# A rename leaves the old file whole for any program that is running it.
for file in "${files[@]}"; do
    partial=$(mktemp "$prefix/$file.XXXXXX")
    cp --no-dereference --remove-destination --preserve=mode "$stage/$file" "$partial"
    mv -f "$partial" "$prefix/$file"
done
echo "Installed ${#files[@]} files in $(realpath -- "$prefix")"
