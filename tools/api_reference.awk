# Turns C headers into Markdown: each header is a section, each "---- Title ----" a subsection, and each run of
# declarations an entry, with the comment before it as its text.

BEGIN {
    print "# The C interface\n"
    print "`tools/record_interface.sh` writes this page from the headers in `include/weir`. [C++](cpp.md), [Fortran](fortran.md)"
    print "and [Python](python.md) have pages of their own."
}

function print_prose(    count, lines, i, line, in_list) {
    count = split(prose, lines, "\n")
    for (i = 1; i <= count; i++) {
        line = lines[i]
        gsub(/WEIR_[A-Z0-9_]+|weir_[a-z0-9_]+/, "\001&\001", line)
        line = quote_names(line)
        if (sub(/^@retval +/, "", line)) {
            sub(/ +/, ": ", line)
            line = "- Fails with " line
            sub(/^- Fails with `WEIR_OK`/, "- `WEIR_OK`", line)
        } else if (line ~ /^[A-Z][a-z]*( side)?: /) {
            sub(/: +/, ":** ", line)
            line = "- **" line
        } else if (sub(/^ +/, "", line) && in_list) {
            print "  " line
            continue
        }
        if (line != "" && (i == 1 || (lines[i - 1] != "" && in_list != (line ~ /^- /))))
            print ""
        in_list = line ~ /^- /
        if (line != "" || i < count)
            print line
    }
    prose = ""
}

# The marks around a name become backticks, unless the name is between backticks already.
function quote_names(line,    count, parts, i, joined) {
    count = split(line, parts, "`")
    for (i = 1; i <= count; i++) {
        gsub(/\001/, i % 2 ? "`" : "", parts[i])
        joined = joined (i > 1 ? "`" : "") parts[i]
    }
    return joined
}

function end_entry() {
    if (code != "")
        printf "\n#### %s\n\n```c\n%s```\n", names, code
    print_prose()
    code = names = ""
}

function add_name(name) {
    names = names (names == "" ? "" : ", ") "`" name "`"
}

function name_in(line, pattern) {
    if (!match(line, pattern))
        return 0
    line = substr(line, RSTART, RLENGTH)
    match(line, /(weir|WEIR)_[A-Za-z0-9_]+/)
    add_name(substr(line, RSTART, RLENGTH))
    return 1
}

FNR == 1 {
    end_entry()
    header = FILENAME
    sub(/^include\//, "", header)
    printf "\n## `<%s>`\n", header
}

/^\/\* ---- / {
    end_entry()
    title = $0
    gsub(/^\/\* ---- | ----.*/, "", title)
    printf "\n### %s\n", title
    in_comment = $0 !~ /\*\/$/
    next
}

in_comment || /^\/\*/ {
    if (!in_comment)
        end_entry()
    in_comment = $0 !~ /\*\/$/
    sub(/ *\*\/$/, "")
    sub(/^(\/\*\*?| \*) ?/, "")
    prose = prose $0 "\n"
    next
}

/^#(if|endif|include|define WEIR_API |define WEIR_[A-Z]*_H$)/ || /^extern "C"/ || /^}$/ { next }

/^$/ && !in_braces {
    end_entry()
    next
}

{
    in_flags = in_flags || /^enum \{/
    if (in_flags)
        name_in($0, "^    WEIR_[A-Z0-9_]+")
    else if (!name_in($0, "^#define WEIR_[A-Z0-9_]+") && !name_in($0, "^(} |typedef struct )weir_[a-z0-9_]+") && /^(WEIR_API|typedef)/)
        name_in($0, "weir_[a-z0-9_]+\\(")
    in_braces = /\{$/ || (in_braces && !/^}/)
    in_flags = in_flags && in_braces
    if (sub(/^WEIR_API /, ""))
        is_shifted = 1
    else if (is_shifted)
        sub(/^         /, "")
    is_shifted = is_shifted && !/;$/
    code = code $0 "\n"
}

END { end_entry() }
