#!/usr/bin/env bash
# Runs `weir replay` as a user would.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
export WEIR_CONF=backend=host

# The figures were counted from the files separately. The arena must also have settled by the fourth pass.
while read -r trace calls live; do
    expect 0 "\"calls\": $calls, \"peak_live_bytes\": $live,.*\[[1-9][0-9]*, [0-9]+, [0-9]+, 0\]\}" \
        replay "bench/traces/$trace.csv" --passes 4 --json
done <<'END'
cupy-krylov 13950 341556430
hypre-amg-pcg 3800 1224602960
hypre-smg 4126 237465896
torch-transformer 28142 11223029544
END
expect 1 'call [0-9]+ of pass 1 failed: .*raise device.limit' replay bench/traces/hypre-smg.csv --conf device.limit=64MiB
