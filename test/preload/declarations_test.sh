#!/usr/bin/env bash
# Checks the preload's lists against the vendors' headers in CUDA_HOME and ROCM_PATH, both ways. Each wrapped form is in
# the header and takes that many words, and each function of the header that may concern a block is wrapped, or is in
# unwrapped.txt with a reason.
set -euo pipefail
concerns='Alloc|Malloc|Free|Mem[A-Z]|Pointer|Host(Get|Reg|Unreg)|Array.*Create|(Begin|End).*[Cc]apture|Reset|CtxRelease'
excuses=$(sed 's/#.*//' test/preload/unwrapped.txt | tr -s ' ' '\n' | grep .)
faults=0

fault() {
    echo "$*"
    faults=$((faults + 1))
}

# rows FILE: the symbol, version and count of words of each wrapped function.
rows() {
    sed -n -E 's/^PRELOAD_WRAP(_QUICK)?\((\w+), ([0-9]+), ([0-9]+).*/\2 \3 \4/p
               s/^PRELOAD_WRAP_OPEN\((\w+), ([0-9]+).*/\1 \2 3/p' "$1"
}

# compare VENDOR WRAPPED DECLARED: both are lines of a form and its count of words.
compare() {
    local form count wrapped
    [[ -n $2 && -n $3 ]] || fault "$1: found no functions"
    while read -r form count; do
        wrapped=$(awk -v form="$form" '$1 == form { print $2 }' <<<"$2")
        if [[ -n $wrapped ]]; then
            # A structure that is passed by value may take all the words there are.
            [[ $wrapped == "$count" || $wrapped == 11 ]] || fault "$form takes $count arguments, not $wrapped"
        elif ! grep -qxE -f <(echo "$excuses") <<<"${form%%_*}"$'\n'"$form"; then
            fault "$form is neither wrapped nor in test/preload/unwrapped.txt"
        fi
    done <<<"$3"
    echo "$1: checked $(wc -l <<<"$3") functions"
}

# declared WRAPPED: of the lines 'NAME (PARAMETERS)', those that concern blocks or are a form of a wrapped function.
declared() {
    grep -E "^\w*($concerns)|^($(grep -o '^[[:alnum:]]*' <<<"$1" | paste -sd '|'))[_ ]" | awk -F, '{ print $1, NF }' |
        awk '{ print $1, $NF }' | sort -u -k 1,1
}

check_cuda() {
    local include=${CUDA_HOME:-/usr/local/cuda}/include newest wrapped forms
    if ! grep -qs cuCtxCreate_v12050 "$include/cudaTypedefs.h"; then
        echo "SKIPPED: there is no $include/cudaTypedefs.h from CUDA 12.5 or later; set CUDA_HOME"
        return
    fi
    newest=$(sed -n 's/^#define CUDA_VERSION //p' "$include/cuda.h")
    wrapped=$(rows preload/cuda_functions.def | awk -v newest="$newest" '$2 <= newest {
        name = $1; sub(/_.*/, "", name); print name "_v" $2 ($1 ~ /_ptsz$/ ? "_ptsz" : ""), $3 }')
    forms=$(sed -n -E 's/.*\*PFN_(\w+)\) ?(\(.*)/\1 \2/p' "$include/cudaTypedefs.h" | declared "$wrapped")
    compare "CUDA $newest" "$wrapped" "$forms"
    for form in $(comm -23 <(cut -d ' ' -f 1 <<<"$wrapped" | sort) <(cut -d ' ' -f 1 <<<"$forms" | sort)); do
        fault "$form is wrapped, but not in the header"
    done
}

# HIP's headers tell no versions, so a wrapped function may be newer than they are.
check_hip() {
    local include=${ROCM_PATH:-/opt/rocm}/include/hip wrapped forms
    if [[ ! -f $include/hip_runtime_api.h ]]; then
        echo "SKIPPED: there is no $include/hip_runtime_api.h; set ROCM_PATH"
        return
    fi
    wrapped=$(rows preload/hip_functions.def | cut -d ' ' -f 1,3)
    forms=$(cat "$include/hip_runtime_api.h" "$include/amd_detail/amd_hip_runtime_pt_api.h" |
        sed -n '/^hipError_t hip/,/[;{]/p' | tr -d '\n' | tr ';{' '\n' |
        sed -n -E 's/^hipError_t (\w+) *(\(.*)/\1 \2/p' | declared "$wrapped")
    compare "HIP $(sed -n -E 's/^#define HIP_VERSION_M(AJOR|INOR) //p' "$include/hip_version.h" | paste -sd .)" \
        "$wrapped" "$forms"
}

check_cuda
check_hip
((faults == 0))
