# Expands weir.f90.in, since Fortran has no templates. The lines between "!each AXIS..." and "!end" are repeated for
# every combination of those axes' values, with each @field@ filled in.
BEGIN {
    values["type"] = "real(real32) real(real64) complex(real32) complex(real64) integer(int32) integer(int64)"
    values["rank"] = "1 2 3 4 5 6 7"
    values["index"] = "int32 int64"
    values["verb"] = "destroy synchronize register unregister"
}

function fill(text, axis, value,    name, colons, bounds, i) {
    gsub("@" axis "@", value, text)
    if (axis == "type") {
        name = value
        sub(/\(/, "_", name)
        sub(/\)/, "", name)
        gsub(/@name@/, name, text)
    }
    if (axis == "rank") {
        for (i = 1; i <= value + 0; i++) {
            colons = colons (i > 1 ? ", " : "") ":"
            bounds = bounds (i > 1 ? ", " : "") "l(" i "):u(" i ")"
        }
        gsub(/@colons@/, colons, text)
        gsub(/@bounds@/, bounds, text)
    }
    return text
}

function repeat(text, depth,    choices, count, i) {
    if (depth > axis_count) {
        printf "%s", text
        return
    }
    count = split(values[axes[depth]], choices, " ")
    for (i = 1; i <= count; i++)
        repeat(fill(text, axes[depth], choices[i]), depth + 1)
}

$1 == "!each" { axis_count = split($0, axes, " "); body = ""; next }
$1 == "!end" { repeat(body, 2); axis_count = 0; next }
axis_count { body = body $0 "\n"; next }
{ print }
