# shellcheck shell=bash
# Sourced after tools/setup.sh. Builds the plugins of the race against a CUDA 13 toolkit and packages from PyPI.

cuda=${CUDA_HOME:-/usr/local/cuda}

# from_pypi NAME ARGUMENT...: installs into $tools/NAME, once, and prints the folder of its packages.
from_pypi() {
    local venv=${tools:?}/$1
    if [[ ! -e $venv/installed ]]; then
        python3 -m venv --clear "$venv" &&
            "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:2}" >&2 &&
            touch "$venv/installed" || return
    fi
    echo "$venv"/lib/python*/site-packages
}

rmm_packages() {
    from_pypi rmm-26.10 --no-deps librmm-cu13==26.10.0 rapids-logger==0.3.0
}

# choose_plugin NAME: sets the flags `includes` and `links`. TORCH_DIR may name a torch package that is at hand.
# UMPIRE_DIR must name an installed Umpire with CUDA, either shared or built as position-independent code.
choose_plugin() {
    local site torch
    case $1 in
    toolkit)
        includes=(-isystem "$cuda/include/cccl")
        links=()
        ;;
    rmm)
        site=$(rmm_packages)
        includes=(-isystem "$site/librmm/include/rapids" -isystem "$site/librmm/include"
            -isystem "$site/rapids_logger/include")
        # librmm does not find its logger unless that is loaded already.
        links=(-L"$site/librmm/lib64" -L"$site/rapids_logger/lib64" "-Wl,--no-as-needed" -lrapids_logger -lrmm
            "-Wl,-rpath,$site/librmm/lib64:$site/rapids_logger/lib64")
        ;;
    torch)
        torch=${TORCH_DIR:-$(from_pypi torch-2.11 torch==2.11.0)/torch}
        includes=(-isystem "$torch/include" -isystem "$torch/include/torch/csrc/api/include")
        # No symbol of libtorch_cuda is named, but it brings the host allocator and hooks that c10 needs.
        links=(-L"$torch/lib" "-Wl,--no-as-needed" -lc10 -lc10_cuda -ltorch_cpu -ltorch_cuda "-Wl,-rpath,$torch/lib")
        ;;
    umpire)
        includes=(-isystem "${UMPIRE_DIR:?}/include" -DFMT_HEADER_ONLY)
        links=(-L"$UMPIRE_DIR/lib" -L"$UMPIRE_DIR/lib64" -lumpire -lcamp "-Wl,-rpath,$UMPIRE_DIR/lib:$UMPIRE_DIR/lib64")
        ;;
    esac
    includes+=(-isystem "$cuda/include" -I.)
}

# build_plugin NAME FOLDER FLAG...
build_plugin() {
    choose_plugin "$1"
    c++ -std=c++17 -O2 -DNDEBUG -shared -fPIC -fvisibility=hidden -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror \
        "${includes[@]}" "bench/plugins/$1.cpp" "${links[@]}" -L"$cuda/lib64" -lcudart \
        "-Wl,-rpath,$cuda/lib64" -o "$2/$1.so" "${@:3}"
}
