#!/usr/bin/env bash
# Measures `weir replay`, `weir report` and `weir tune` against their targets. It exits 1 if one is missed.
#
#   bench/tuning.sh WEIR [long] [streams] [tune]
#
# `long` times generated traces of 1 and 10 million calls, which take 500 MB under TMPDIR. `streams` replays the longer
# one spread over four streams. `tune` tunes bench/traces and, on a machine with a GPU, replays each result there. The
# default is all three.
set -euo pipefail
if (($# == 0)) || [[ ! -x $1 ]]; then
    echo "usage: $0 PATH_OF_WEIR [long] [streams] [tune]" >&2
    exit 2
fi
weir=$1
parts=" ${*:2} "
[[ $parts != '  ' ]] || parts=' long streams tune '
traces=$(dirname "$0")/traces
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset WEIR_CONF WEIR_CONF_FILE
export LC_ALL=C
missed=0
# Waiting on this costs no process, whose time would count as weir's.
exec {silence}<> <(:)

# calculate FORMAT EXPRESSION
calculate() {
    awk "BEGIN { printf \"$1\", ($2) }"
}

# target TEXT CONDITION
target() {
    if [[ $(calculate %d "$2") == 1 ]]; then
        echo "met:    $1"
    else
        echo "MISSED: $1"
        missed=1
    fi
}

# Runs weir, and sets $output, $seconds, $cpu_seconds and $peak_mib.
measure() {
    local TIMEFORMAT='%R %U %S' peak_kib=0 key value user system
    {
        time {
            "$weir" "$@" >"$scratch/output" 2>&3 &
            while [[ -e /proc/$!/exe ]]; do
                while read -r key value _; do
                    [[ $key != VmHWM: ]] || peak_kib=$value
                done <"/proc/$!/status" || true
                read -rt 0.02 -u "$silence" _ || true
            done 2>/dev/null
            wait $!
        }
    } 3>&2 2>"$scratch/time"
    read -r seconds user system <"$scratch/time"
    cpu_seconds=$(calculate %.2f "$user + $system")
    peak_mib=$((peak_kib / 1024))
    output=$(<"$scratch/output")
}

# figure KEY [OBJECT]: the first such number in $output, after OBJECT's name.
figure() {
    [[ ${output#*"${2:-}"} =~ \"$1\":\ \[?([0-9]+) ]]
    echo "${BASH_REMATCH[1]}"
}

# generate CALLS STREAMS: 10,000 live blocks of 256 B to 4 MiB, which four threads replace at random.
generate() {
    awk -v calls="$1" -v streams="$2" 'function line(action, slot) {
        printf "%d,00:%02d:%09.6f,%s,0x%x00,%d,0x%d00\n", slot % 4, made / 6e7, made % 6e7 / 1e6, action, slot + 1,
            size[slot], slot % streams + 1
        made++
    }
    BEGIN {
        srand(1)
        print "Thread,Time,Action,Pointer,Size,Stream"
        while (made < calls) {
            slot = made < 10000 ? made + 0 : int(rand() * 10000)
            if (slot in size)
                line("free", slot)
            size[slot] = int(2 ^ (8 + 14 * rand()))
            line("allocate", slot)
        }
    }' >"$scratch/long.csv"
}

time_long_traces() {
    local -A took=() needed=()
    local millions name arguments
    printf '%-16s %8s %9s %12s %9s\n' command millions seconds 'CPU seconds' 'peak MiB'
    for millions in 1 10; do
        generate $((millions * 1000000)) 1
        for name in replay 'replay --threads' report tune; do
            read -ra arguments <<<"$name"
            [[ $name == replay* ]] || arguments+=(-o "$scratch/$name.out")
            # Only the shorter trace would get a search, which would flatter the ratio.
            [[ $name == tune ]] || arguments+=(--fit off)
            WEIR_CONF=backend=host measure "${arguments[@]}" "$scratch/long.csv"
            printf '%-16s %8d %9.2f %12.2f %9d\n' "$name" "$millions" "$seconds" "$cpu_seconds" "$peak_mib"
            took[$name $millions]=$seconds needed[$name $millions]=$peak_mib
        done
    done
    rm "$scratch/long.csv"
    target "10 million calls replay in under 10 s: ${took[replay 10]} s" "${took[replay 10]} < 10"
    target "and in under 1 GiB: ${needed[replay 10]} MiB" "${needed[replay 10]} < 1024"
    local bytes ratio
    bytes=$(wc -c <"$scratch/report.out")
    target "their report is under 5 MB: $bytes bytes" "$bytes < 5e6"
    for name in replay report tune; do
        ratio=$(calculate %.1f "${took[$name 10]} / ${took[$name 1]}")
        target "$name takes at most 13 times as long for 10 times the calls: $ratio" "$ratio <= 13"
    done
    echo
}

time_streams() {
    generate 10000000 4
    WEIR_CONF=backend=host measure replay "$scratch/long.csv"
    rm "$scratch/long.csv"
    target "10 million calls on four streams replay in under 10 s: $seconds s" "$seconds < 10"
    target "and in under 1 GiB: $peak_mib MiB" "$peak_mib < 1024"
    echo
}

# Adds the GPU's own figures to the row, and to $worst_error.
confirm_on_gpu() {
    local trace=$1 predicted=$2 held drop bytes error
    WEIR_CONF_FILE=$scratch/tuned.ini measure replay "$trace" --json --fit off
    held=$(figure peak_held_bytes) drop=$(figure free_memory_drop_bytes)
    printf ' %9s %9s %9d' "$(calculate %.4f "$held / $predicted")" "$(calculate %.4f "$drop / $predicted")" \
        "$(figure driver_allocations)"
    for bytes in "$held" "$drop"; do
        error=$(calculate %.3f "100 * sqrt(($bytes / $predicted - 1) ^ 2)")
        worst_error=$(calculate %.3f "($error > $worst_error) ? $error : $worst_error")
    done
}

tune_traces() {
    local goal=$1 key=$2 product=1 count=0 slowest=0 most_calls=0 worse=0 worst_error=0 trace live held calls
    printf '%-18s %7s %11s %10s %12s %11s %10s' "goal: $goal" seconds 'held before' 'held after' \
        'calls before' 'calls after' 'device MiB'
    ((!has_gpu)) || printf ' %9s %9s %9s' 'GPU held' 'GPU drop' 'GPU calls'
    echo
    for trace in "$traces"/*.csv; do
        measure tune "$trace" --goal "$goal" --json -o "$scratch/tuned.ini"
        live=$(figure peak_live_bytes) held=$(figure peak_held_bytes after) calls=$(figure driver_allocations after)
        printf '%-18s %7.1f %11s %10s %12d %11d %10d' "$(basename "$trace" .csv)" "$seconds" \
            "$(calculate %.3f "$(figure peak_held_bytes before) / $live")" "$(calculate %.3f "$held / $live")" \
            "$(figure driver_allocations before)" "$calls" $(($(figure smallest_device_bytes) >> 20))
        product=$(calculate %.9f "$product * $held / $live") count=$((count + 1))
        slowest=$(calculate %.1f "($seconds > $slowest) ? $seconds : $slowest")
        most_calls=$((calls > most_calls ? calls : most_calls))
        worse=$((worse + ($(figure "$key" after) > $(figure "$key" before))))
        ((!has_gpu)) || confirm_on_gpu "$trace" "$held"
        echo
    done
    local mean
    mean=$(calculate %.3f "$product ^ (1 / $count)")
    target "each takes under a minute: at most $slowest s" "$slowest < 60"
    target "none is worse than the defaults: $worse are" "$worse == 0"
    [[ $goal != speed ]] || target "at most 3 driver allocations: $most_calls" "$most_calls <= 3"
    [[ $goal != memory ]] || target "at most 1.08 times the live peak, as a geometric mean: $mean" "$mean <= 1.08"
    if ((has_gpu)); then
        target "the GPU is within 1% of the prediction: $worst_error%" "$worst_error <= 1"
    else
        echo "SKIPPED: the check of the prediction, since there is no GPU"
    fi
    echo
}

[[ $parts != *' long '* ]] || time_long_traces
[[ $parts != *' streams '* ]] || time_streams
if [[ $parts == *' tune '* ]]; then
    measure replay "$traces/hypre-smg.csv" --json --fit off
    [[ $output == *'"backend": "host"'* ]] && has_gpu=0 || has_gpu=1
    echo "Held memory is in multiples of the live peak or, on the GPU, of the prediction. Calls are driver allocations."
    tune_traces memory peak_held_bytes
    tune_traces speed driver_allocations
fi
exit $missed
