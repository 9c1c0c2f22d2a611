#!/usr/bin/env bash
# Jobs of several ranks under `weir run`: one summary for the node, and each rank's share. The shell plays the launcher.
# shellcheck disable=SC2016 # Single quotes keep expansions for the inner shells.
set -euo pipefail
export weir=$PWD/cli/weir program=$PWD/test/preload/linked_program
cd "$TEST_TMPDIR"

# expect PATTERN FUNCTION: the lines that weir prints are joined with |. The function is one job, in a folder of its own.
expect() {
    local output
    output=$(cd "$(mktemp -d -p .)" && PMIX_NAMESPACE=$PWD "${@:2}" 2>&1 | grep -E '^(weir|\{)') || true
    if ! grep -Eq -- "$1" <<<"${output//$'\n'/|}"; then
        printf '%s: expected /%s/, got:\n%s\n' "${*:2}" "$1" "$output"
        exit 1
    fi
}

# summary RANKS ALLOCATIONS
summary() {
    echo "weir: ranks? $1 on [^|]*: pooled $2 of $2 [^|]*\|weir: pooling saved[^|]*\|weir: --conf[^|]*\|weir: [0-9]+ driver[^|]*"
}

# rank N OF COMMAND...: starts it in the background.
rank() {
    OMPI_COMM_WORLD_RANK=$1 OMPI_COMM_WORLD_LOCAL_RANK=$1 OMPI_COMM_WORLD_LOCAL_SIZE=$2 "${@:3}" &
}

await() {
    for _ in {1..1200}; do
        [[ -e $1 ]] && return
        sleep 0.05
    done
    echo "weir: $1 never came" && return 1
}
export -f await

# lingering N OF: a rank that has allocated by the time this returns, and ends once there is a file named go.
lingering() {
    rank "$1" "$2" "$weir" run bash -c '"$program"; echo $$ >"new$0"; mv "new$0" "ready$0"; await go' "$1"
    await "ready$1"
}

# ---- One summary ----
together() {
    for n in 0 1 2 5; do rank $n 4 "$weir" run "$@" "$program"; done
    wait
}
expect "^$(summary 0-2,5 80)$" together --
expect '^\{[^|]*"allocations": 80, [^|]*"ranks": \[0, 1, 2, 5\], "host": "[^|]*"unfinished": false\}$' together --json

one_starts_late() {
    rank 0 2 "$weir" run sh -c '"$program"; touch ended'
    await ended
    rank 1 2 "$weir" run "$program"
    wait
}
expect "^$(summary 0-1 40)$" one_starts_late

one_never_comes() {
    lingering 0 3
    rank 2 3 "$weir" run "$program"
    wait $!
    touch go
    wait
}
expect "^$(summary 0,2 40)$" one_never_comes

twice_in_one_rank() {
    lingering 0 2
    rank 1 2 sh -c '"$weir" run "$program"; "$weir" run "$program"; touch go'
    wait
}
expect "^$(summary 0-1 60)$" twice_in_one_rank

beside_another_job() {
    lingering 0 2
    (PMIX_NAMESPACE=$PWD/other together --)
    rank 1 2 "$weir" run "$program"
    touch go
    wait
}
expect "^$(summary 0-2,5 80)\|$(summary 0-1 40)$" beside_another_job

# ---- Ranks that fail ----
the_last_fails() {
    rank 1 2 "$weir" run bash -c '"$program"; touch ready; await go; exit 3'
    local last=$!
    await ready
    rank 0 2 "$weir" run "$program"
    wait $!
    touch go
    wait $last || echo "weir ended with $?"
}
expect "^$(summary 0-1 40)\|weir ended with 3$" the_last_fails

# As launchers do, this one kills the rest once a rank has failed.
one_fails() {
    lingering 0 2
    local other=$!
    rank 1 2 "$weir" run sh -c '"$program"; exit 3'
    wait $! || kill -KILL $other
    wait
}
expect "^$(summary 0-1 40)\|weir: a rank failed while others were running[^|]*$" one_fails

# kill_last WHOM: rank 0 has left its figures to rank 1 by then.
kill_last() {
    lingering 1 2
    local weir_itself=$!
    rank 0 2 "$weir" run "$program"
    wait $!
    if [[ $1 == weir ]]; then kill -KILL $weir_itself; else kill -KILL "$(cat ready1)"; fi
    wait
}
expect "^$(summary 0-1 40)$" kill_last weir
expect "^$(summary 0-1 40)$" kill_last program

# Whatever a job that was killed whole leaves behind, the next one neither counts it nor keeps it.
after_a_killed_job() {
    rank 0 4 setsid "$weir" run bash -c '"$program"; ls -l /proc/$PPID/fd >new; mv new ready; await go'
    await ready
    kill -KILL -- -$!
    wait
    local door
    door=$(grep -o '/dev/shm/weir-run.*' ready)
    PMIX_NAMESPACE=$PWD/other together --
    [[ -n $door && ! -e $door ]] || echo "weir left '$door'"
}
expect "^$(summary 0-2,5 80)$" after_a_killed_job

refused() {
    rank 3 1 "$weir" run --conf device.limit=1MiB sh -c '"$program"; kill -KILL $PPID'
    wait
}
expect '^weir: rank 3 ran out of memory: cannot allocate[^|]*raise device.limit$' refused

# ---- Shares ----
# shares LIST...: each rank is shown one list, by a script that stays its parent. None ends before all have looked.
shares() {
    local n=0 list
    for list in "$@"; do
        rank $((n++)) $# bash -c 'CUDA_VISIBLE_DEVICES=$0 bash -c "$1" "$2"; true' "$list" '
            "$weir" info --json --conf "backend=host,emulate.devices=$0,device.limit=10%" >"info$OMPI_COMM_WORLD_RANK"
            touch "looked$OMPI_COMM_WORLD_RANK"
            for ((n = 0; n < OMPI_COMM_WORLD_LOCAL_SIZE; n++)); do await looked$n; done' \
            "$(tr , '\n' <<<"$list" | wc -l)"
    done
    wait
    echo "weir $(grep -ho '"share_ranks": [0-9]*' info* | cut -d ' ' -f 2 | xargs)"
}
expect '^weir 1 1 1$' shares 0 1 2
expect '^weir 3 3 3$' shares 2 2 2
expect '^weir 2 1 2$' shares GPU-a GPU-ab GPU-a
expect '^weir 2 2 2$' shares 0,1 1,0 0,1

# Flux tells only of five ranks on two nodes, but four of them are here.
uneven() {
    for n in 0 1 2 3; do
        FLUX_JOB_ID=$PWD FLUX_JOB_SIZE=5 FLUX_JOB_NNODES=2 FLUX_TASK_RANK=$n FLUX_TASK_LOCAL_ID=$n bash -c '
            touch ready$FLUX_TASK_RANK
            await go
            [[ $FLUX_TASK_RANK != 0 ]] || { "$weir" info --conf backend=host,device.limit=10% >new; mv new info; }
            await info' &
        await ready$n
    done
    touch go
    wait
    echo "weir $(grep -o 'each of . ranks' info)"
}
expect '^weir each of 4 ranks$' uneven

# ---- Real launchers ----
if command -v mpiexec.hydra >/dev/null; then
    hydra=(mpiexec.hydra -launcher fork -hosts 127.0.0.1 -n 4)
    expect "^$(summary 0-3 80)$" "${hydra[@]}" sh -c '"$weir" run "$program"; true'
    expect "^$(summary 0-3 80)$" "$weir" run "${hydra[@]}" "$program"
    # Hydra names no job.
    two_at_once() {
        "${hydra[@]}" "$weir" run bash -c '"$program"; touch ready; await go' &
        await ready
        "${hydra[@]}" "$weir" run "$program"
        touch go
        wait
    }
    expect "^$(summary 0-3 80)\|$(summary 0-3 80)$" two_at_once
else
    echo "SKIPPED: one summary under a real launcher, which needs MPICH"
fi
