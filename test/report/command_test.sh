#!/usr/bin/env bash
# The flags and the exit status of `weir report`.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
real=$PWD/bench/traces/hypre-smg.csv
cd "$TEST_TMPDIR"

expect 0 '"peak_live_bytes": 237465896' report "$real" --json --fit off -o page.html
grep -q "default-src 'none'" page.html
grep -q '"peak_live_bytes":237465896' page.html
[[ $output != *timelines* && $output != *'"map"'* && $output == *'"capacity_assumed": true'* ]]
expect 0 '^$' report "$real" --capacity 100MiB --fit off -o page.html
grep -q '"cause":"too_much_live"' page.html

cat >recorded.csv <<END
Action,Pointer,Size,Label
device,,$((64 << 20)),
option,,,device.0.limit=16MiB
allocate,0x1,$((32 << 20)),
END
expect 0 '"conf": "device.0.limit=16MiB".*"capacity_bytes": 67108864.*"room_bytes": 16777216' report recorded.csv --json
expect 0 '"conf": "device.limit=48MiB.*"failure": null' report recorded.csv --json --conf device.limit=48MiB
expect 0 '"room_bytes": 8388608' report recorded.csv --json --conf device.limit=48MiB --capacity '8 MiB'
WEIR_CONF=backend=cuda,device.limit=24MiB expect 0 '"room_bytes": 25165824' \
    report recorded.csv --json --conf device.limit=48MiB

printf 'Action,Pointer,Size\nallocate,0x1,%s\n' $((100 << 30)) >large.csv
expect 0 '"failure": null' report large.csv --json --fit off
echo Action,Pointer,Size >empty.csv
expect 0 '"arenas": \[\]' report empty.csv --json

# A run that fails leaves the old page as it was.
cp page.html before.html
sed 's/0.limit/0.limits/' recorded.csv >newer.csv
expect 2 'that the trace recorded: .*limits' report newer.csv -o page.html
expect 2 'absent.csv' report absent.csv -o page.html
expect 2 "takes a size.*not 'plenty'" report "$real" --capacity plenty -o page.html
expect 2 'takes a size' report "$real" --capacity 1GiB,device.limit=1 -o page.html
expect 2 'device.limt' report "$real" --conf device.limt=1 -o page.html
cmp page.html before.html
expect 2 'with -o FILE' report "$real"
expect 2 'names the input' report empty.csv -o empty.csv
expect 1 'cannot write' report "$real" --fit off -o /dev/full
expect 2 'name a trace' report -o page.html
expect 0 '--capacity SIZE' report --help
