#!/usr/bin/env bash
# Builds weir and a plugin for each peer, and runs the race.
#
#   bench/race.sh [FLAG OF weir bench...]
#   bench/race.sh --pack FOLDER                          only builds, into FOLDER
#   bench/race.sh --from FOLDER [FLAG OF weir bench...]  only runs, and needs no compiler, Bazel or network
#
# Building needs a CUDA 13 toolkit, and takes RMM and PyTorch from PyPI unless TORCH_DIR names an installed torch
# package. Umpire takes part if UMPIRE_DIR names an installation. PyTorch is too large to pack, so --from takes it from
# TORCH_DIR or from python3, and it must be the same release.
set -euo pipefail
caller=$PWD
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../tools/setup.sh"
# shellcheck source=bench/plugins/build.sh
source bench/plugins/build.sh
root=$PWD

pack() {
    [[ -d $cuda/include/cccl ]] || { echo "$cuda is not a CUDA 13 toolkit; set CUDA_HOME" >&2 && exit 1; }
    need_build_tools
    need python3-venv python3 -m ensurepip --version
    install_missing >&2
    mkdir -p "$1/plugins"
    run_bazel build --noshow_progress //cli:weir
    install -t "$1" bazel-bin/{cli/weir,libweir.so.0,preload/libweir_preload.so,bench/weir_bench_guest}
    for name in toolkit rmm torch ${UMPIRE_DIR:+umpire}; do
        build_plugin "$name" "$1/plugins"
    done
    [[ -n ${UMPIRE_DIR:-} ]] || echo "Leaving Umpire out, since UMPIRE_DIR is not set." >&2
    # What a machine with only the toolkit may lack.
    ldd "$1/weir" "$1"/plugins/*.so | awk '$1 ~ /^lib(jansson|dw|elf|bz2|lzma|rmm|rapids_logger|umpire|camp)\./ && $3 ~ /^\// { print $3 }' |
        sort -u | xargs -d '\n' install -t "$1"
}

race() {
    local folder=$1 flags=()
    [[ -x $folder/weir ]] || { echo "$folder has no weir command; fill it with --pack" >&2 && exit 2; }
    # A plugin's own search path, from where it was built, comes after this one.
    export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:$cuda/lib64${TORCH_DIR:+:$TORCH_DIR/lib}
    for plugin in "$folder"/plugins/*.so; do
        [[ ! -e $plugin ]] || flags+=(--plugin "$plugin")
    done
    for trace in "$root"/bench/traces/harder/*.csv; do
        flags+=(--apart "$trace")
    done
    cd "$caller"
    exec "$folder/weir" bench "${flags[@]}" "${@:2}" "$root"/bench/traces/*.csv
}

case ${1:-} in
--pack | --from)
    [[ -n ${2:-} && ($1 == --from || $# == 2) ]] || { sed -n '4,6s/^# */usage: /p' bench/race.sh >&2 && exit 2; }
    folder=$(cd "$caller" && realpath -m -- "$2")
    if [[ $1 == --pack ]]; then
        pack "$folder"
    else
        find_torch='import importlib.util as u; print(*u.find_spec("torch").submodule_search_locations)'
        TORCH_DIR=${TORCH_DIR:-$(python3 -c "$find_torch" 2>/dev/null || true)}
        race "$folder" "${@:3}"
    fi
    ;;
*)
    pack "$root/build/race"
    race "$root/build/race" "$@"
    ;;
esac
