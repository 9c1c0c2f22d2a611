#!/usr/bin/env bash
# Runs programs under `weir run` and under LD_PRELOAD, on the stand-in driver.
# shellcheck disable=SC2016 # Single quotes keep expansions for the inner shells.
set -euo pipefail
weir=$PWD/cli/weir
preload=$(realpath preload/libweir_preload.so)
library=$(realpath libweir.so.0)
programs=$PWD/test/preload
program=$programs/linked_program
cd "$TEST_TMPDIR"

# expect STATUS PATTERN COMMAND...: the lines of the output are joined with |.
expect() {
    local wanted=$1 pattern=$2 status=0
    shift 2
    output=$("$@" 2>&1) || status=$?
    if [[ $status != "$wanted" ]] || ! grep -Eq -- "$pattern" <<<"${output//$'\n'/|}"; then
        printf '%s: expected status %s and /%s/, got %s:\n%s\n' "$*" "$wanted" "$pattern" "$status" "$output"
        exit 1
    fi
}

# expect_trace FILE...: each has the program's ten blocks of device memory, and its ten pinned ones.
expect_trace() {
    for file in "$@"; do
        expect 0 '^$' "$weir" convert "$file" -o rows.csv
        expect 0 '^10$' grep -c 'allocate,0x[0-9a-f]*,3145728,.*device' rows.csv
        expect 0 '^10$' grep -c 'allocate,.*pinned' rows.csv
        expect 0 '^20$' grep -c ',free' rows.csv
    done
}

await() {
    for _ in {1..600}; do
        "$@" && return
        sleep 0.05
    done
    echo "never happened: $*" && exit 1
}

# ---- Pooling ----
expect 0 'pooled 20 of 20 allocations; [0-9.]+ ms in.*2 driver allocations; peak held: device 4.0 MiB, pinned 2.0 MiB$' \
    "$weir" run -- "$program"
expect 0 'frees\|weir: pooling saved [^|]*\|weir: --conf preload.wait=off would save [^|]*\|weir: 2 driver' "$weir" run "$program"
expect 0 'frees\|weir: pooling saved [^|]*\|weir: [0-9]+ driver' "$weir" run --conf preload.wait=off "$program"
expect 0 '"run_ns": [1-9][0-9]*, "estimated_saving_ns": -?[0-9]+' "$weir" run --json "$program"
expect 0 '"allocations": 20, "pooled_allocations": 20, .*"device": \{"peak_held_bytes": 4194304\}' "$weir" run --json "$program"
expect 0 'pooled 0 of 20 allocations; [^|]*\|weir: left 20 to the driver \(40.0 MiB\): pooling was off[^|]*$' \
    "$weir" run --conf preload.pooling=off "$program"
expect 0 '"passed": \{"not_pooling": \{"allocations": 20, "bytes": 41943040,' \
    "$weir" run --json --conf preload.pooling=off "$program"
WEIR_CONF=preload.pooling=on expect 0 'pooled 20 of 20' "$weir" run --conf preload.pooling=off "$program"
expect 0 'pooled 40 of 40 allocations in 2 processes.*4 driver allocations; peak held by one process: device 4.0 ' \
    "$weir" run -- sh -c '"$0" & "$0"; wait' "$program"
expect 1 'result 2\|weir: 1 allocations ran out of memory.*raise device.limit' "$weir" run --conf device.limit=1MiB "$program"
greedy=$programs/greedy_program
expect 1 'in pieces, .*weir tune.*--conf device.growth=vmm, .*MPI.*, or raise device.limit$' \
    "$weir" run --conf device.limit=100MiB,device.initial=96MiB "$greedy" 40
expect 0 '^result 0' "$weir" run --conf device.limit=100MiB,device.growth=vmm "$greedy" 40
MPI_LOCALNRANKS=160 expect 1 '; run a smaller problem .*, or raise device.limit, a percentage that 160 ranks divide' \
    "$weir" run --conf device.limit=100% "$greedy" 60
expect 0 "not being pooled: the program calls cuda, but weir's backend is host.*pooled 0 of 20" \
    "$weir" run --conf backend=host "$program"
expect 0 "not being pooled: WEIR_CONF.*device.limit.*result 0$" env LD_PRELOAD="$preload" WEIR_CONF=device.limt=1 "$program"
for linked in "$programs/with_static_weir" "$programs/with_shared_weir"; do
    expect 0 '^its own weir made 1 allocations' "$linked"
    expect 0 '^its own weir made 11 allocations\|result 0$' env LD_PRELOAD="$preload" "$linked"
    expect 0 '^its own weir made 11 allocations.*pooled 20 of 20' "$weir" run "$linked"
done

expect 0 '^result 0.*pooled 1 of 4.*1 to the driver \(1.0 MiB\): [^|]*flags.*\(2.0 MiB\): the program maps.*driver: arrays[^|]*$' \
    "$weir" run "$program" unpooled
expect 0 'pooled 1 of 4.*MPI could not pass a buffer directly' "$weir" run --conf device.growth=vmm "$program" unpooled

# The last release ends the context, unless weir's own reference or a memory pool's block must outlast it.
expect 0 '^the context is closed.*pooled 2 of 2' "$weir" run "$program" plain
expect 0 '^the context is open.*pooled 2 of 2' "$weir" run "$program" ordered
expect 0 '^the context is open' "$weir" run "$programs/with_static_weir" plain
expect 0 '^the context is open' "$weir" run "$programs/with_shared_weir" plain

if command -v mpiexec.hydra >/dev/null; then
    launcher=(mpiexec.hydra -launcher fork -hosts 127.0.0.1 -n 2)
    expect 0 'pooled 40 of 40 allocations in 2 processes' "$weir" run "${launcher[@]}" "$program"
    expect 0 'ranks 0-1 on .*pooled 40 of 40' "${launcher[@]}" "$weir" run --trace mpi%r "$program"
    expect_trace mpi0 mpi1
    expect 0 '(which is 4.0 GiB for each of 2 ranks.*){2}' "${launcher[@]}" "$weir" info --conf backend=host,device.limit=10%
else
    echo "SKIPPED: weir run under MPI, which needs MPICH"
fi

# A later library that watches frees still sees them, and they still come to the pool. UCX patches what it looks up, and
# must get the driver's own function unless it is set to reroute calls.
watched() {
    env LD_PRELOAD="$preload:$programs/$1" "${@:2}" "$programs/with_shared_weir"
}
expect 0 'made 11 allocations.*result 0\|watched 10 frees through libweir_preload.so$' watched libwatcher.so
expect 0 'watched 10 frees through libweir_preload.so$' watched libucm_watcher.so UCX_MEM_CUDA_HOOK_MODE=bistro,reloc
expect 0 'watched 10 frees through libcuda.so.1$' watched libucm_watcher.so WEIR_CONF=preload.pooling=off

# ---- No GPU, and nothing intercepted ----
expect 0 '^no GPU\|weir: intercepted nothing: .*probing_program made no GPU allocation' "$weir" run "$programs/probing_program"
FAKE_CUDA_DEVICES=0 expect 1 '^result 100\|weir: intercepted nothing' "$weir" run "$program"
echo 'int main(void) { return 0; }' | cc -static -x c - -o static
expect 0 'static did not load the preload' "$weir" run ./static

# ---- Traces ----
expect 0 'pooled 20' "$weir" run --trace "it's, one" -- sh -c 'cd / && exec "$0"' "$program"
expect_trace "it's, one"
cp "it's, one" one.trace
expect 0 'pooled 0' "$weir" run --trace one.trace --conf preload.pooling=off "$program"
expect_trace one.trace
expect 0 'this process writes .*/two.[0-9]+\|' "$weir" run --trace two -- sh -c '"$0"; "$0"' "$program"
expect_trace two two.[0-9]*
expect 0 'this process writes .*/ranks0.[0-9]+\|' "$weir" run --trace ranks%r -- sh -c '"$0"; "$0"' "$program"
expect 127 'cannot run' "$weir" run --trace ranks0 ./missing
PMI_RANK=1 expect 0 'pooled 20' "$weir" run --trace ranks0 "$program"
expect_trace ranks0 ranks0.*
echo precious >input
expect 0 "the trace '.*/input': it holds something other than a trace" "$weir" run --trace input "$program"
"$weir" run --trace /dev/stdout "$program" >>input 2>&1
expect 0 "^precious.*the program's own output goes there.*result 0" cat input
PMIX_RANK=7 expect 0 'pooled 20' "$weir" run --trace 'rank%r-%p-%%' "$program"
expect 0 '^rank7-[0-9]+-%$' ls rank7*
expect 0 'the trace /dev/full ends here: No space' "$weir" run --trace /dev/full "$program"
expect 2 "^weir: cannot write the trace 'missing/t.csv': No such file or directory$" "$weir" run --trace missing/t.csv echo ran
expect 2 'Is a directory' "$weir" run --trace . true

# ---- The program's own business ----
expect 0 '^<--help><><a b>weir: ' "$weir" run printf '<%s>' --help '' 'a b'
expect 0 '^typed\|' "$weir" run cat <<<typed
expect 42 'intercepted nothing' "$weir" run sh -c 'exit 42'
LD_PRELOAD=libm.so.6 expect 0 '^libm.so.6:/.*libweir_preload.so\|' "$weir" run printenv LD_PRELOAD
expect 127 '^weir: cannot run ./missing: No such file or directory$' "$weir" run ./missing
expect 126 'cannot run ./one.trace: Permission denied' "$weir" run ./one.trace
expect 2 'name a program' "$weir" run --
expect 2 "^weir: --conf: [^|]*nearest name is 'preload.wait'[^|]*$" "$weir" run --conf preload.wiat=off echo ran
expect 2 "^weir: --conf: [^|]*'preload.wiat'" "$weir" info --conf preload.wiat=off
WEIR_CONF=preload.wiat=off expect 2 "^weir: WEIR_CONF: [^|]*'preload.wiat'" "$weir" run --conf report=exit echo ran
expect 0 'pooled 20 of 20' "$weir" run sh -c 'truncate -s 0 "$WEIR_RUN_REPORT"; "$0"' "$program"
expect 0 'no summary.*File too large.*result 0$' bash -c 'ulimit -f 1; "$0" run --trace small "$1"' "$weir" "$program"
expect 0 '^result 0$' bash -c 'exec 2> >(:); wait $!; "$0" run --conf report=exit "$1"' "$weir" "$program"
expect 0 '^result 0$' bash -c 'exec 2> >(:); wait $!; "$0" run --conf backend=host "$1"' "$weir" "$program"
expect 0 '^closed$' bash -c '"$0" run sh -c "test -e /proc/self/fd/2 || echo closed" 2>&-' "$weir"
signal_state=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
[[ $(trap '' HUP CHLD && "$weir" run "${signal_state[@]}" 2>/dev/null) == $(trap '' HUP CHLD && "${signal_state[@]}") ]]

# Only a death by the signal, and no exit status, makes the outer shell name it.
expect 0 'pooled 20.*Segmentation fault.*139$' \
    bash -c 'ulimit -c 0; "$0" run sh -c "$1 && kill -SEGV \$\$"; echo $?' "$weir" "$program"

# In a session of its own, the program counts a signal to the group and then one to weir alone. It is stopped in between.
setsid "$weir" run "$programs/counting_program" >counted 2>/dev/null &
await test -s counted
kill -RTMIN -- -$!
sleep 0.3
kill -TSTP "$(head -n 1 counted)" && kill -CONT "$(head -n 1 counted)"
kill -RTMIN $!
sleep 0.3
kill -USR2 $!
wait $!
expect 0 '\|2 signals$' cat counted

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$(cat pid)/status"
}
"$weir" run sh -c 'echo $$ >pid; exec sleep 600' &
await test -s pid
kill -KILL $!
await has_ended

# ---- Other places ----
mkdir -p 'my tools/bin' 'my tools/lib'
cp "$weir" 'my tools/bin'
expect 1 'found no libweir_preload.so' 'my tools/bin/weir' run true
cp "$preload" "$library" 'my tools/lib'
expect 0 'pooled 20 of 20' 'my tools/bin/weir' run "$program"
