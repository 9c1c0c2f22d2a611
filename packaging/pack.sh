#!/usr/bin/env bash
# pack.sh VERSION_FILE TARBALL [FILE FOLDER]...: the same files always give the same bytes.
# A file named *.in loses that ending, and has its @VERSION@ filled in. One named *.so.N gets a link *.so.
set -euo pipefail
umask 022
version=$(<"$1")
tarball=$2
shift 2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

while (($# > 0)); do
    target=$stage/weir-$version/$2/$(basename "$1" .in)
    [[ ! -e $target ]] || { echo "two files would be packed as $2/${target##*/}" >&2 && exit 1; }
    mkdir -p "${target%/*}"
    if [[ $1 == *.in ]]; then
        sed "s/@VERSION@/$version/g" "$1" >"$target"
    else
        cat "$1" >"$target"
    fi
    [[ $2 != bin && $2 != libexec && $1 != *.so && $1 != *.so.[0-9] ]] || chmod 755 "$target"
    [[ $1 != *.so.[0-9] ]] || ln -s "${target##*/}" "${target%.*}"
    shift 2
done
tar -C "$stage" --format=ustar --sort=name --mtime=2000-01-01T00:00Z --owner=0 --group=0 --numeric-owner \
    --mode=a-s -cf - "weir-$version" | gzip --no-name >"$tarball"
