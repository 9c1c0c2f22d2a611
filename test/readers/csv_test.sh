#!/usr/bin/env bash
# Reads logs in CSV through the command.
set -euo pipefail
# shellcheck source=test/support/expect.sh
source test/support/expect.sh
export WEIR_CONF=backend=host
log=$TEST_TMPDIR/log.csv

# expect_of_log STATUS PATTERN TEXT
expect_of_log() {
    printf '%b' "$3" >"$log"
    expect "$1" "$2" replay "$log" --json
}

header='Thread,Time,Action,Pointer,Size,Stream\n'
four='"calls": 4, "peak_live_bytes": 300,'
expect_of_log 0 "$four" "${header}1,0,allocate,0x10,100,0\n1,0,allocate,0x20,200,0\n1,0,free,0x10,100,0"
expect_of_log 0 "$four" '\xEF\xBB\xBFMy log\r\n\r\n"size";"POINTER";Action\r\n;;\r\n 100 ;0x10;"Allocate"\r\n200;20;allocate\r\n'
expect_of_log 0 '"calls": 0,' "${header}1,0,allocate failure,(nil),100,0\n1,0,allocate,(nil),0,0\n1,0,free,(nil),0,0\n"
expect_of_log 0 "$four" "${header}# a note\n#N/A,0,allocate,0x10,100,0\n1,0,allocate,0x20,200,0\n"
# Version 1 of the trace of `weir run`, which every release must read.
version_1='# weir trace, version 1\nThread,Time,Action,Pointer,Size,Stream,Kind,Device\n'
version_1+='7,00:00:00.000012,allocate,0x10,100,0,device,0\n7,00:00:00.000013,allocate,0x30,50,0,pinned,0\n'
version_1+='7,00:00:00.000014,allocate,0x20,200,0x1,device,0\n7,00:00:00.000031,free,0x10,0,0x1,,\n'
expect_of_log 0 "$four" "$version_1"
expect_of_log 0 'skipped 1 frees' "${header}1,0,free,0x10,100,0\n"
expect_of_log 2 'found no header' ''
expect_of_log 2 'log.csv:2: Size is .1.2E\+07.' "${header}1,0,allocate,0x10,1.2E+07,0\n"
expect_of_log 2 'log.csv:2: Size is .-1.' "${header}1,0,allocate,0x10,-1,0\n"
expect_of_log 2 'log.csv:2: Pointer is ..;' "${header}1,0,allocate"
expect_of_log 2 'log.csv:2: Action is .grow.' "${header}1,0,grow,0x10,1,0\n"
expect_of_log 2 'log.csv:3: 0x10 is allocated again.*line 2' "${header}1,0,allocate,0x10,1,0\n1,0,allocate,0x10,1,0\n"
expect_of_log 2 'log.csv:2: Kind is .shared.' 'Action,Pointer,Size,Kind\nallocate,0x10,1,shared\n'
expect_of_log 2 'UTF-16' '\xFF\xFET\x00h\x00'
expect_of_log 2 'longer than 4095' "$(printf '%05000d' 0)"
