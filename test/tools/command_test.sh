#!/usr/bin/env bash
# Runs the weir command as a user would: on the host backend, then on the stand-in driver.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
export WEIR_CONF=backend=host

expect 0 'device 1: emulated.*1024 MiB' info --conf emulate.devices=2,emulate.capacity=1GiB
expect 0 '^  pinned.limit=1536MiB +--conf$' info --conf pinned.limit=1.5g
expect 0 '^  backend=host +WEIR_CONF$' info --conf backend=cuda
expect 0 '"device.1.limit": \{"value": "1GiB", "source": "--conf"' info --json --conf device.1.limit=1g
MPI_LOCALNRANKS=4 expect 0 'device.limit=50% +--conf, which is 10.0 GiB for each of 4 ranks' info --conf device.limit=50%
awk '/^```/ { inside = /ini/; next } inside' docs/options.md >"$TEST_TMPDIR/manual.ini"
WEIR_CONF_FILE=$TEST_TMPDIR/manual.ini expect 0 'arena.scratch.initial=1536MiB +/.*manual.ini:11$' info

# The manual and the man page give each command's usage as the command does.
man_page=$(sed -E 's/\\f[BIR]//g; s/\\-/-/g' cli/weir.1.in)
expect 0 'weir tune TRACE' --help
while read -r usage; do
    grep -qF -- "$usage" docs/command.md || { echo "docs/command.md lacks: $usage" && exit 1; }
    grep -qF -- "$usage" <<<"$man_page" || { echo "the man page lacks: $usage" && exit 1; }
done < <(grep -o 'weir .*' <<<"$output")

# An output replaces neither an input nor the log that /dev/stdout leads to.
cp bench/traces/hypre-smg.csv "$TEST_TMPDIR/log"
expect 2 'names the input' convert "$TEST_TMPDIR/log" -o "$TEST_TMPDIR/log"
printf '\x89weir\r\n\n\1' >"$TEST_TMPDIR/log"
expect 2 'names the recording' convert bench/traces/hypre-smg.csv -o "$TEST_TMPDIR/log"
expect 0 '^Thread,Time' convert bench/traces/hypre-smg.csv -o -
echo earlier >"$TEST_TMPDIR/log"
"$weir" convert bench/traces/hypre-smg.csv -o /dev/stdout >>"$TEST_TMPDIR/log"
[[ $(head -n 1 "$TEST_TMPDIR/log") == earlier && $(wc -l <"$TEST_TMPDIR/log") -gt 4000 ]]

# Options that are left over from a recording leave the trace alone.
cp bench/traces/hypre-smg.csv "$TEST_TMPDIR/kept"
for command in info "replay $TEST_TMPDIR/kept"; do
    # shellcheck disable=SC2086
    WEIR_CONF=$WEIR_CONF,init=eager,trace=$TEST_TMPDIR/kept expect 0 'backend' $command
    cmp bench/traces/hypre-smg.csv "$TEST_TMPDIR/kept"
done
expect 0 'backend: none' info --conf init=none
expect 2 "nearest name is 'device.limit'" info --conf device.limt=1
expect 0 '^weir [0-9]+\.[0-9]+\.[0-9]+$' --version
expect 0 'usage: weir replay' replay --help
expect 2 'usage: weir run'
expect 2 "unknown command 'play'" play
expect 2 'name a trace' replay
expect 0 'usage: weir tune' help tune
expect 2 'unknown flag -x$' replay -xy x
expect 2 'unknown flag --fast' replay x --fast
expect 2 'does not take --threads' info --threads
expect 2 'from 1 to 1000000, not 0' replay x --passes 0
expect 2 'cannot open' replay missing.csv
# A message quotes 80 bytes of a value, and 60 of a cell, which here end inside a character.
long=a$(printf '\xC3\xA9%.0s' {1..50})
expect 2 $'not .a(\xC3\xA9){39}.$' report x --max-peak "$long"
expect 2 $'be .a(\xC3\xA9){39}.;' info --conf "device.limit=$long"
printf 'Action,Pointer,Size\nfree,%s,1\n' "$long" | expect 2 $'is .a(\xC3\xA9){29}.;' replay /dev/stdin
expect 2 'cannot read' replay bench

unset WEIR_CONF
export LD_LIBRARY_PATH=$PWD/test/fake
expect 0 'device 0: Stand-in GPU 0, 16384 MiB' info
FAKE_CUDA_DEVICES=0 expect 0 'backend: host' info
FAKE_CUDA_VERSION=10020 expect 1 'needs 11.2' info
expect 0 '"backend": "cuda", "calls": 3800' replay bench/traces/hypre-amg-pcg.csv --json --fit off
echo 'not a library' >"$TEST_TMPDIR/libcuda.so.1"
LD_LIBRARY_PATH=$TEST_TMPDIR expect 1 'cannot load libcuda.so.1' info
