#!/usr/bin/env bash
# Prints docs/api.md, from the C headers' comments. Run it in the root of the checkout.
set -euo pipefail
export LC_ALL=C
# The other two are for weir's own tools.
mapfile -t headers < <(printf '%s\n' include/weir/*.h | grep -v -e /weir.h -e /preload.h -e /trace.h)
awk -f tools/api_reference.awk include/weir/weir.h "${headers[@]}"
