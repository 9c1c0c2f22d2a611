#!/usr/bin/env bash
# Builds small programs as users would, runs them on the stand-in driver, and checks the owners that weir names.
# shellcheck disable=SC2016 # Single quotes keep expansions for the inner shells.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
root=$PWD
driver=$(dirname "$(realpath test/fake/libcuda.so.1)")
link=(-I"$root" -L"$driver" -l:libcuda.so.1 "-Wl,-rpath,$driver")
cp test/stacks/*.{c,cpp,f90} "$TEST_TMPDIR"
cd "$TEST_TMPDIR"
unset KOKKOS_TOOLS_LIBS KOKKOS_PROFILE_LIBRARY
export FAKE_CUDA_DEVICES=2

# at FILE MARK: "(FILE:LINE)" as a pattern, for the line with that comment.
at() {
    echo "\($1:$(grep -n "/\* $2 \*/" "$1" | cut -d: -f1)\)"
}

also() {
    grep -Eq -- "$1" <<<"$output" || { printf 'expected /%s/ in:\n%s\n' "$1" "$output" && exit 1; }
}

never() {
    ! grep -E -- "$1" <<<"$output" || { echo "did not expect /$1/" && exit 1; }
}

cc -O2 -g solver.c -o solver "${link[@]}"
matrix="add_rows $(at solver.c rows) < build_matrix $(at solver.c matrix) < main $(at solver.c setup)"
halo="exchange $(at solver.c halo) < main $(at solver.c boundary)"
history="step $(at solver.c history) < main $(at solver.c loop)"

# ---- Leaks, and running out ----
expect 0 "^41,943,040 +1  device   $matrix$" run --stacks --trace run.weir --conf report=exit ./solver 2
also "^10,485,760 +40  device   $history$"
expect 0 "\"label\":null,\"owner\":\"$halo\",\"kind\":\"device\",\"live_bytes\":2097152" \
    run --conf stacks=on,report=exit,report.format=json ./solver 2
expect 0 '\(no label\)' run --conf report=exit ./solver 2
expect 1 "^ +40 MiB in 1 block: $matrix$" run --stacks --trace short.weir --conf device.limit=64MiB ./solver 20
also "^ +20 MiB in 1 block: $halo$"
also 'would have fitted with cudaMalloc'
expect 0 "\"failure\": \{[^}]*\"owner\": \"step $(at solver.c scratch) " report short.weir --json --fit off
expect 1 'would not have fitted with cudaMalloc either' run ./solver 1000000
never owners
# With no command to ask, the library gives what addr2line takes.
expect 0 '^41,943,040 +1  device   solver\+0x' run --stacks --conf report=exit env WEIR_RUN_COMMAND=/absent ./solver 2
offset=$(sed -nE 's/^41,943,040.*device   solver\+(0x[0-9a-f]+).*/\1/p' <<<"$output")
[[ $(addr2line -e solver "$offset") =~ solver.c:$(grep -n '/\* wrapper' solver.c | cut -d: -f1) ]]

# ---- The trace ----
expect 0 "allocate,0x1,41943040,.*,\"$matrix\"$" convert run.weir -o -
never '^weir:|libweir|libcuda'
expect 0 "\"busiest\": \[\{\"label\": null, \"owner\": \"step $(at solver.c scratch)[^}]*\"allocations\": 120," \
    report run.weir --json --fit off
also "\"growing\": \[\{\"label\": null, \"owner\": \"$history\"[^}]*\"end_live_bytes\": 10485760\}\]"
[[ $(grep -ac "$PWD/solver" run.weir) == 1 && $(stat -c %s run.weir) -lt 6000 ]]
expect 0 pooled run --stacks --trace passed.weir --conf preload.pooling=off ./solver 2
expect 0 "$matrix" convert passed.weir -o -
expect 0 '^$' convert run.weir -o named.weir
expect 0 '^$' convert run.weir -o named.csv

# ---- Ranks 0 and 1 share device 0, and rank 2 has the largest halo ----
for rank in 0 1 2; do
    PMI_RANK=$rank expect 0 pooled run --stacks --trace ranks.%r.weir ./solver $((rank == 2 ? 30 : 2)) $((rank / 2))
done
expect 0 '^\{"trace_name": "ranks.2.weir", "gpu_peak_live_bytes": 92012544' report ranks.*.weir --json --fit off
also "\"fullest_only\": \[\{\"label\": null, \"owner\": \"$halo\", \"live_bytes\": 31457280, \"others_live_bytes\": 2097152\}\]"
also '"peak_live_bytes": 125304832, "ranks": \[0, 1\]\}, \{[^}]*"peak_live_bytes": 92012544, "ranks": \[2\]'
expect 0 '^$' report ranks.*.weir --max-peak 92012544
expect 1 'ranks.2.weir: the live peak of 87.8 MiB .* passes --max-peak' report ranks.*.weir --max-peak 92012543 -o over.html
[[ -s over.html ]]
expect 2 'named twice' report ranks.*.weir ranks.1.weir --json
expect 2 "max-peak takes a size.*not 'lots'" report run.weir --max-peak lots
head -c -1 named.weir >cut.weir
expect 1 'cut off, so --max-peak cannot be checked' report cut.weir --max-peak 1GiB
expect 2 'the trace has 282' report run.weir --at 283 --json
expect 2 'names the input' report --against named.csv run.weir -o named.csv

# ---- Binaries that have changed, moved or been stripped ----
mkdir copy
cp solver run.weir copy
sed -i '1i /* This moves every line. */' solver.c
cc -O1 -g solver.c -o solver "${link[@]}"
expect 0 'solver has changed since the run, so its frames are offsets' convert run.weir -o -
also ',"solver\+0x[0-9a-f]+ < solver\+0x'
never 'solver\.c|main'
expect 0 "$matrix" convert copy/run.weir -o -
expect 0 pooled run --stacks --trace new.weir ./solver 12
for old in named.weir named.csv; do
    expect 0 "^ +\+10.0 MiB +2.0 MiB +12.0 MiB  exchange $(at solver.c halo)" report --against "$old" new.weir
    [[ $(wc -l <<<"$output") == 3 ]]
done
reversing=$'one\xe2\x80\xaetwo' # U+202E would turn the rest of the note round.
cp solver "$reversing"
expect 0 pooled run --stacks --trace reversing.weir "./$reversing" 2
rm "$reversing"
expect 0 'one\\xe2\\x80\\xaetwo is missing' convert reversing.weir -o reversing.csv
strip solver
expect 0 'solver is stripped' convert new.weir -o -
never 'solver\.c|main'
rm solver
expect 0 'solver is missing' convert new.weir -o -
expect 0 "$matrix" convert named.weir -o -
never '^weir:'

cc -O2 solver.c -o solver -Wl,--build-id=none "${link[@]}"
expect 0 pooled run --stacks --trace plain.weir ./solver 2
expect 0 '"build_matrix \(solver\) < main \(solver\)"' convert plain.weir -o -
also 'no debugging information'
touch -d '1 minute ago' solver
expect 0 'solver has changed' convert plain.weir -o -

# ---- C++ and Fortran ----
for compiler in c++ clang++; do
    command -v "$compiler" >/dev/null || { echo "SKIPPED: $compiler" && continue; }
    "$compiler" -O2 -g fields.cpp -o fields "${link[@]}"
    expect 0 "fem::field<double>::make_room $(at fields.cpp reserve) < main::[^<]*operator\(\) $(at fields.cpp lambda) < main $(at fields.cpp call)$" \
        run --stacks --conf report=exit ./fields
done
if command -v gfortran >/dev/null; then
    gfortran -g grid.f90 -o ocean "${link[@]}"
    expect 0 "grid::allocate_fields $(at grid.f90 fields) < prepare $(at grid.f90 contained) < ocean $(at grid.f90 program)$" \
        run --stacks --conf report=exit ./ocean
else
    echo "SKIPPED: gfortran"
fi

# ---- A static weir, libraries that take each other's place, and the C library's unwinder ----
cc -O1 -g plugins.c -I"$root/include" "$root/packaging/libweir.a" -pthread -ldl -o host
for name in first other; do
    cc -O1 -g -shared -fPIC -DNAME="$name" plugins.c -o "lib$name.so"
done
mkdir no_libunwind
cp libfirst.so no_libunwind/libunwind.so.8
for folder in "" no_libunwind; do
    LD_LIBRARY_PATH=$folder WEIR_CONF=backend=host,stacks=on,trace=host.weir ./host ./libfirst.so ./libother.so ./libfirst.so
    expect 0 ",1000,.*\"take $(at plugins.c take) < first .* < enter " convert host.weir -o -
    also ',2000,.*"take .* < other '
    also ',3000,.*"take .* < first '
done

# ---- The offer to Kokkos ----
expect 0 '^/.*/libweir_kokkos.so$' run sh -c 'test -f "$KOKKOS_TOOLS_LIBS" && echo "$KOKKOS_TOOLS_LIBS"'
KOKKOS_TOOLS_LIBS=mine.so expect 0 '^\[mine.so\]$' run sh -c 'echo "[$KOKKOS_TOOLS_LIBS]"'
KOKKOS_TOOLS_LIBS='' expect 0 '^\[\]$' run sh -c 'echo "[$KOKKOS_TOOLS_LIBS]"'
KOKKOS_PROFILE_LIBRARY=mine.so expect 0 '^\[\]$' run sh -c 'echo "[$KOKKOS_TOOLS_LIBS]"'
