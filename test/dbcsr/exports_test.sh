#!/usr/bin/env bash
# libweir_dbcsr.so exports DBCSR's memory functions under both sets of names, and holds no weir of its own.
set -euo pipefail
library=$1

diff <(printf '%s\n' {c_dbcsr_,}acc_{dev_mem_{allocate,deallocate,set_ptr,info},host_mem_{allocate,deallocate},memcpy_{h2d,d2h,d2d},memset_zero} | sort) \
    <(nm --dynamic --defined-only "$library" | awk '$2 == "T" && $3 !~ /^_/ { print $3 }' | sort)
readelf --dynamic "$library" | grep 'NEEDED.*libweir\.so'
