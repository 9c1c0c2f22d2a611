#!/usr/bin/env bash
# usage: embed.sh PAGE.html STYLE.css SCRIPT.js...
# Puts the style and the scripts in the page, and prints the C arrays of its parts before and after @DATA@.
set -euo pipefail
html=$1 style=$2 scripts=("${@:3}")

# A page of one file cannot import, so the modules are joined into one.
script() {
    sed '/^import .*;$/d; s/^export //' "${scripts[@]}"
}

# The page's policy lets in only the style and the script with these hashes. Each starts with its tag's line end.
policy_hash() {
    local escapes
    escapes=$({ echo && cat; } | sha256sum | sed 's/ .*//; s/../\\x&/g')
    echo "sha256-$(printf '%b' "$escapes" | base64)"
}

style_hash=$(policy_hash <"$style")
script_hash=$(script | policy_hash)

expand() {
    local line
    while IFS= read -r line; do
        case $line in
        @STYLE@) cat "$style" ;;
        @SCRIPT@) script ;;
        *) line=${line/@STYLE_HASH@/$style_hash} && printf '%s\n' "${line/@SCRIPT_HASH@/$script_hash}" ;;
        esac
    done
}

as_array() {
    echo "const unsigned char $1[] = {"
    od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
    echo "0};"
}

echo '#include "cli/report/page.h"'
sed '/^@DATA@$/,$d' "$html" | expand | as_array page_before_data
sed '1,/^@DATA@$/d' "$html" | expand | as_array page_after_data
