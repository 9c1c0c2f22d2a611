#!/usr/bin/env bash
# Runs `weir tune` as a user would, and checks what it says with `weir replay`. bench/tuning.py tunes the long traces.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
stand_in=$PWD/test/fake
program=$PWD/test/tune/program
traces=$PWD/bench/traces
cd "$TEST_TMPDIR"
export WEIR_CONF=backend=host
# A search touches none of its emulated blocks, and poisoning them would take most of the time.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:allow_user_poisoning=0

# figure KEY [OBJECT]: the first such number in $output, after OBJECT's name.
figure() {
    local rest=${output#*"${2:-}"}
    [[ $rest =~ \"$1\":\ \[?([0-9]+) ]]
    echo "${BASH_REMATCH[1]}"
}

check() {
    (($1)) || { printf 'expected %s, after:\n%s\n' "$1" "$output" && exit 1; }
}

has() {
    grep -Eq -- "$2" "$1" || { printf 'expected /%s/ in:\n%s\n' "$2" "$(cat "$1")" && exit 1; }
}

lacks() {
    ! grep -Eq -- "$2" "$1" || { printf 'did not expect /%s/ in:\n%s\n' "$2" "$(cat "$1")" && exit 1; }
}

# scaled FILE LINES FACTOR
scaled() {
    awk -F, -v OFS=, -v lines="$2" -v factor="$3" 'NR > lines { exit } NR > 1 { $5 = int($5 * factor) + 1 } 1' "$1"
}

# Small copies of the starts of real traces keep the test short. The defaults strand memory in the first.
scaled "$traces/hypre-amg-pcg.csv" 700 0.125 >amg.csv
scaled "$traces/hypre-smg.csv" 200 0.25 >smg.csv

# ---- Memory: the prediction holds, on the stand-in driver too, and the smallest device is the smallest ----
expect 0 '"goal": "memory", "capacity_bytes": null' tune amg.csv -o memory.ini --json
live=$(figure peak_live_bytes) held=$(figure peak_held_bytes after) calls=$(figure driver_allocations after)
before=$(figure peak_held_bytes before) smallest=$(figure smallest_device_bytes)
check "$held < $before && 100 * $held <= 110 * $live"
lacks memory.ini '^(limit|backend|emulate)'
expect 0 "\"peak_held_bytes\": $before," replay amg.csv --json
promise="\"peak_held_bytes\": $held, [^[]*\[$calls\]"
WEIR_CONF_FILE=memory.ini expect 0 "$promise" replay amg.csv --json
WEIR_CONF='' LD_LIBRARY_PATH=$stand_in WEIR_CONF_FILE=memory.ini expect 0 "\"cuda\".*$promise" replay amg.csv --json
WEIR_CONF_FILE=memory.ini expect 0 'no overlap' replay amg.csv --conf "emulate.capacity=$smallest"
WEIR_CONF_FILE=memory.ini expect 1 'failed' replay amg.csv --conf "emulate.capacity=$((smallest - 2097152))"

# ---- A capacity ----
expect 0 'before +does not fit' tune amg.csv -o tight.ini --capacity "$smallest"
has tight.ini "^limit = $((smallest >> 20))MiB"
WEIR_CONF_FILE=tight.ini expect 0 'no overlap' replay amg.csv
cp tight.ini old.ini
expect 1 'does not fit in 4 MiB.*smallest device found has [0-9]+ MiB' tune smg.csv -o tight.ini --capacity '4 MiB'
cmp tight.ini old.ini
expect 1 'does not fit.*raise device.limit' tune smg.csv -o none.ini --conf device.limit=4MiB

# ---- Speed, for two traces at once ----
expect 0 '"goal": "speed"' tune smg.csv amg.csv --goal speed -o speed.ini --json
for trace in smg.csv amg.csv; do
    WEIR_CONF_FILE=speed.ini expect 0 '"driver_allocations": \[1\]' replay "$trace" --json
done
# Sizes a little larger need no more.
scaled amg.csv 700 1.02 >larger.csv
WEIR_CONF_FILE=speed.ini expect 0 '"driver_allocations": \[1\]' replay larger.csv --json

# ---- The user's options are "before", are kept, and do not override the search ----
printf 'backend = cuda\ninit = eager\n[pinned]\nlimit = 1GiB\n[device]\ninitial = 300MiB\n' >mine.ini
WEIR_CONF='' WEIR_CONF_FILE=mine.ini expect 0 'before +300.0 MiB held' tune smg.csv --goal speed -o mine.ini --conf nonblocking=true
for line in 'backend = cuda' 'init = eager' 'pinned.limit = 1GiB' 'nonblocking = (true|on)' 'initial = [0-9]+MiB'; do
    has mine.ini "^$line"
done
WEIR_CONF=device.initial=300MiB expect 0 'WEIR_CONF would override the new file with device.initial=300MiB' \
    tune smg.csv --goal speed -o speed.ini --json
check "$(figure peak_held_bytes before) == 300 << 20 && $(figure peak_held_bytes after) < 100 << 20"

# ---- Every kind that is used ----
{
    echo 'Action,Pointer,Size,Kind,Device'
    for block in {1..8}; do
        printf 'allocate,0x1%s,%s,pinned,0\nallocate,0x2%s,%s,device,3\n' "$block" 3000000 "$block" 5000000
    done
    echo 'allocate failure,0,100,device,3'
} >kinds.csv
expect 0 'records allocations that failed' tune kinds.csv --goal speed -o kinds.ini
has kinds.ini '^\[pinned\]'
lacks kinds.ini '^\[(managed|host|device\.)'
WEIR_CONF_FILE=kinds.ini expect 0 '"pinned": [^}]*"driver_allocations": 1,.*"device": \{[^}]*"driver_allocations": 1,' \
    replay kinds.csv --json

# ---- Each device of one process, and each named arena, has a section ----
{
    echo 'Action,Pointer,Size,Device,Arena'
    for block in {1..8}; do
        printf 'allocate,0x%s,%s,%s,%s\n' "1$block" 3000000 0 '' "2$block" 9000000 1 '' "3$block" 5000000 0 halo
    done
} >scopes.csv
expect 0 'arena.halo.initial' tune scopes.csv --goal speed -o scopes.ini --conf device.1.limit=50%
has scopes.ini '^device.1.limit = 50%'
has scopes.ini '^\[device.0\]'
WEIR_CONF_FILE=scopes.ini expect 0 '"driver_allocations": \[3\]' replay scopes.csv --json
check "$(figure peak_held_bytes) < $(figure peak_live_bytes) * 5 / 4"

# A value for the one device in use must not hide the tuned one, and a recording must not go on for ever.
WEIR_CONF=trace=smg.csv,report=exit expect 0 'driver allocations 1,' \
    tune smg.csv --goal speed -o narrow.ini --conf device.0.initial=2MiB,device.headroom=100MiB
lacks narrow.ini '^(device.0|trace|report)'
has narrow.ini 'smallest device that fits has [0-9][0-9] MiB free for weir'

# ---- A capacity never raises a limit, no kept limit passes it, and headroom lies outside it ----
expect 0 'after' tune kinds.csv --goal speed -o own.ini --capacity 1GiB --conf device.limit=100MiB,device.3.limit=8GiB,device.headroom=2GiB
has own.ini '^device.limit = 100MiB'
has own.ini '^limit = 1GiB'
lacks own.ini 8GiB
expect 1 'does not fit.*raise device.limit' tune kinds.csv --json --capacity 1GiB --conf device.limit=4MiB
{ cat kinds.csv && echo 'device,,1073741824,,3'; } >sized.csv
expect 0 '"tuned_options"' tune sized.csv --goal speed --json --capacity 60MiB --conf device.limit=5%
expect 1 'does not fit' tune sized.csv --goal speed --json --capacity 30MiB --conf device.limit=5%

# ---- The user's file keeps its other options, and hears of what it loses ----
printf '# Mine.\nbackend = host\ntrace = "my #1.weir"\nreport = exit\n' >own.ini
WEIR_CONF_FILE=own.ini expect 0 'lacks backend=host' tune kinds.csv --goal speed -o own.ini
[[ $output == *'without its old comments'* ]]
has own.ini '^trace = "my #1.weir"'
has own.ini '^report = exit'
[[ ! -e 'my #1.weir' ]]
for name in '"n=1.weir"' "\"it's \"\"x\"\"\""; do
    echo "trace = $name" >own.ini
    WEIR_CONF_FILE=own.ini expect 0 'after' tune kinds.csv --goal speed -o own.ini
    has own.ini "^trace = $name\$"
done

# ---- Arenas' names ----
printf '%s\n' Action,Pointer,Size,Kind,Arena allocate,1,9000000,device,{Halo,halo,'a b'} allocate,1,9000000,{device,pinned},tmp |
    awk -F, -v OFS=, 'NR > 1 { $2 = NR } 1' >names.csv
expect 0 "'a b' is not tuned" tune names.csv --goal speed -o names.ini
[[ $output == *"'tmp' is not tuned"* ]]
[[ $(grep '^\[' names.ini) == '[arena.halo]' ]]

# ---- A real program takes what was predicted, whatever it does to its arenas and options ----
# holds MODE PATTERN [FLAG...]: it also sets $smallest.
holds() {
    WEIR_CONF=backend=host,trace=$1.weir "$program" "$1" >/dev/null
    expect 0 "$2" tune "$1.weir" -o real.ini --json "${@:3}"
    smallest=$(figure smallest_device_bytes)
    local predicted real
    predicted="$(figure peak_held_bytes after) $(figure driver_allocations after)"
    real=$(WEIR_CONF_FILE=real.ini "$program" "$1")
    [[ $real == "$predicted" ]] || { echo "$1: predicted $predicted, but the program took $real" && exit 1; }
    # The same calls come back from a CSV, and can be played twice, or on several threads.
    expect 0 '^$' convert "$1.weir" -o real.csv
    WEIR_CONF_FILE=real.ini expect 0 "\"peak_held_bytes\": ${real% *}, [^[]*\[${real#* }\]" replay real.csv --json
    WEIR_CONF_FILE=real.ini expect 0 'no overlap' replay real.csv --passes 2
    awk -F, -v OFS=, '$1 == 1 { $1 = NR % 3 } 1' real.csv >threads.csv
    expect 0 'no overlap' replay threads.csv --threads
    expect 0 '"failure": null' report "$1.weir" --json
}
for mode in restart recreate forget; do
    holds "$mode" tuned_options --goal speed
    holds "$mode" tuned_options --goal speed --capacity "$smallest"
done
holds code 'in its code.*device.initial=0,arena.step.segment_step=64MiB' --goal speed
lacks real.ini 'segment_step = 64MiB'
holds change 'while it runs.*device.cache_limit=0' --goal speed
WEIR_CONF=backend=host,trace=lapsed.weir,device.cache_limit=8MiB "$program" forget >/dev/null
expect 0 'not in force now.*device.0.cache_limit=8MiB' tune lapsed.weir --goal speed --json

# ---- growth=vmm is chosen only if it is allowed, and pays ----
# The blocks fill segments of their own badly. Three in four go, and larger ones come that fit no hole.
{
    echo Action,Pointer,Size
    printf "allocate,%s,$((17 << 18))\n" {1..40}
    printf 'free,%s,\n' {1..40..4} {2..40..4} {3..40..4}
    printf "allocate,%s,$((16 << 20))\n" {41..46}
} >scatter.csv
expect 0 '"moved_bytes": 0}}' tune scatter.csv -o plain.ini --json
lacks plain.ini growth
plain=$(figure peak_held_bytes after)
expect 0 '"device.growth": "vmm"' tune scatter.csv -o paged.ini --json --allow-vmm
held=$(figure peak_held_bytes after) moved=$(figure moved_bytes after)
check "$held < $plain && $moved > 0"
has paged.ini '^growth = vmm .*legacy IPC'
has paged.ini '^cache_limit = unlimited'
WEIR_CONF_FILE=paged.ini expect 0 "\"peak_held_bytes\": $held,.*\"moved_bytes\": $moved," replay scatter.csv --json
expect 0 after tune scatter.csv -o plain.ini --allow-vmm --goal speed
lacks plain.ini growth
printf 'Action,Pointer,Size\nallocate,1,%s\n' $((64 << 20)) >tidy.csv
expect 0 after tune tidy.csv -o plain.ini --allow-vmm
lacks plain.ini growth

expect 1 '--allow-vmm may help' tune scatter.csv -o none.ini --capacity 180MiB
for goal in memory speed; do
    expect 0 'after .* MiB moved' tune scatter.csv -o paged.ini --capacity 180MiB --allow-vmm --goal $goal
    WEIR_CONF_FILE=paged.ini expect 0 'no overlap' replay scatter.csv --conf emulate.capacity=180MiB
done
expect 1 'does not fit' tune scatter.csv -o none.ini --capacity 100MiB
[[ $output != *vmm* ]]

# An arena that the user keeps for IPC stays as it is.
awk -F, -v OFS=, 'NR == 1 { print $0, "Arena"; next } { print $0, ""; $2 += 100; print $0, "halo" }' scatter.csv >two.csv
expect 0 '"device.growth": "vmm"' tune two.csv -o paged.ini --json --allow-vmm --conf arena.halo.growth=segments
has paged.ini '^arena.halo.growth = segments'
expect 0 '"arena.halo.growth": "vmm"' tune two.csv -o paged.ini --json --allow-vmm --conf device.growth=segments
has paged.ini '^device.growth = segments'

# A recorded growth needs no flag, and yields to the user's.
WEIR_CONF=backend=host,trace=paged.weir,device.growth=vmm "$program" forget >/dev/null
expect 0 'recorded, and is kept.*device.0.growth=vmm' tune paged.weir --goal speed -o paged.ini --json
[[ $output != *'not in force'* ]]
has paged.ini '^device.0.growth = vmm'
[[ $(WEIR_CONF_FILE=paged.ini "$program" forget) == "$(figure peak_held_bytes after) $(figure driver_allocations after)" ]]
expect 0 'not in force now.*device.0.growth=vmm' tune paged.weir --goal speed -o plain.ini --conf device.growth=segments
lacks plain.ini vmm

# ---- Bad input ----
echo 'Action,Pointer,Size' >empty.csv
expect 2 'no allocations to tune for' tune empty.csv -o none.ini
expect 2 'missing.csv: cannot open' tune smg.csv missing.csv -o none.ini
expect 2 "memory or speed, not 'fast'" tune smg.csv --goal fast -o none.ini
for size in lots 1MiB 8GiB,backend=cuda; do
    expect 2 "--capacity takes a size.*'$size'" tune smg.csv --capacity "$size" -o none.ini
done
expect 2 'device.limt' tune smg.csv --conf device.limt=1 -o none.ini
expect 2 'name the file to write' tune smg.csv
if compgen -G 'none.ini*'; then exit 1; fi

# A name cannot smuggle an option into the file.
cp smg.csv $'a\nbackend = hip\n\xFF.csv'
expect 0 '"trace": "a\\nbackend' tune a?backend*.csv --goal speed -o odd.ini --json
lacks odd.ini '^backend'
