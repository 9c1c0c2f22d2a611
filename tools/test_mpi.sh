#!/usr/bin/env bash
# Runs the halo exchange on real MPI libraries over the stand-in driver: plain, under `weir run`, and linked to weir.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
source tools/checks.sh
need_build_tools
need clang-tidy command -v clang-tidy
install_missing
# Without a driver to see, the solver would pick builds that know nothing of CUDA. UCX's hooks link the runtime.
CONDA_OVERRIDE_CUDA=13.0 from_conda_forge openmpi5 openmpi=5.0.10 ucx=1.20.0 cuda-cudart=13.0
CONDA_OVERRIDE_CUDA=13.0 from_conda_forge openmpi4 openmpi=4.1.6
run_bazel build --noshow_progress //cli:weir //:libweir.so //:libweir.so.0 //preload:libweir_preload.so \
    //test/fake:{libcuda,libnvidia-ml}.so.1

steps=${WEIR_TEST_STEPS:-60}
read -ra seeds <<<"${WEIR_TEST_SEED:-1 2}"
largest_kib=1024
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

unset LD_PRELOAD WEIR_CONF "${!UCX_@}" "${!OMPI_@}"
export LD_LIBRARY_PATH=$PWD/bazel-bin/test/fake:$PWD/bazel-bin
export OMPI_CC=gcc OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_NET_DEVICES=lo
# A mapping can only be closed too early while a copy is in flight.
export FAKE_CUDA_SPEAKS=1 FAKE_CUDA_COPY_DELAY=50
two_ranks=(-n 2 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca opal_cuda_support true --mca coll ^ucc)
ucx=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)
smcuda=(--mca pml ob1 --mca btl "self,smcuda")

for mpi in openmpi5 openmpi4; do
    compile=("$tools/$mpi/bin/mpicc" -std=c11 -O2 -Wall -Wextra -Werror -I. test/mpi/halo.c bazel-bin/test/fake/libcuda.so.1)
    "${compile[@]}" -o "$scratch/$mpi"
    "${compile[@]}" -DHALO_WEIR -Iinclude bazel-bin/libweir.so -o "$scratch/$mpi-linked"
done

# exchange COMMAND...: runs it with compare's $launch and $seed. Sets $result, and $shared to the KiB that went by IPC.
exchange() {
    local status=0
    timeout --kill-after=3 $((30 + steps / 10)) "${launch[@]}" "$@" "$steps" "$seed" $largest_kib \
        >"$scratch/out" 2>"$scratch/log" </dev/null || status=$?
    if ((status != 0)) || grep -Eqi 'error|failed|warn' "$scratch/out" "$scratch/log"; then
        head -n 40 "$scratch/out" "$scratch/log" >&2
        fail "$name, seed $seed: $* complained, or ended with status $status (124 is a hang)"
    fi
    result=$(<"$scratch/out")
    # The ranks' lines may run into each other.
    shared=$(awk 'match($0, /[0-9]+ bytes went through IPC/) { n += substr($0, RSTART) } END { print int(n / 1024) }' \
        "$scratch/log")
}

# agrees COMMAND...: with the plain run. The first few messages go through the host, while the ranks connect.
agrees() {
    exchange "$@"
    [[ $result == "$plain" ]] || fail "$name, seed $seed: $* gave '$result', not '$plain'"
    ((shared >= plain_shared * 9 / 10)) || fail "$name, seed $seed: $* sent $shared KiB by IPC, not $plain_shared"
}

# compare NAME MPI OPTION...
compare() {
    local name=$1 program=$scratch/$2 launch=("$tools/$2/bin/mpirun" "${two_ranks[@]}" "${@:3}") seed
    for seed in "${seeds[@]}"; do
        exchange "$program"
        local plain=$result plain_shared=$shared
        # A step sends about 1.6 MiB. An exchange that went through the host would prove nothing.
        ((shared >= steps * 512)) || fail "$name, seed $seed: only $shared KiB went by IPC"
        agrees bazel-bin/cli/weir run -- "$program"
        grep -q 'pooled [1-9]' "$scratch/log" || fail "$name, seed $seed: nothing was pooled"
        [[ $seed != "${seeds[0]}" ]] || agrees "$program-linked"
        echo "$name, seed $seed: $plain; $shared KiB by IPC"
    done
}

compare "Open MPI 5, UCX writes" openmpi5 "${ucx[@]}"
# As on a GPU that has NVLink.
compare "Open MPI 5, UCX reads" openmpi5 "${ucx[@]}" -x UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on
compare "Open MPI 5, smcuda" openmpi5 "${smcuda[@]}"
compare "Open MPI 4.1, smcuda" openmpi4 "${smcuda[@]}"

"$tools/openmpi5/bin/mpicc" -std=c11 -Wall -Wextra -Werror -Iinclude examples/mpi/window.c bazel-bin/libweir.so \
    -o "$scratch/window"
timeout 30 "$tools/openmpi5/bin/mpirun" "${two_ranks[@]}" --mca pml ob1 --mca btl self,sm --mca osc sm "$scratch/window" </dev/null

for source in test/mpi/halo.c examples/mpi/window.c; do
    clang-tidy --quiet $source -- -std=c11 -fno-caret-diagnostics -I. -Iinclude -isystem "$tools/openmpi5/include"
done
