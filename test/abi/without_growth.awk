# Given the recorded ABI and a new one, prints the new one without the fields past a struct's recorded end.
# Every public struct starts with its size, so such fields break no program. abidiff's own suppression for them would
# also hide any other change to the struct.
BEGIN { FS = OFS = "'" }

/<class-decl .* size-in-bits=/ && NR == FNR { recorded_bits[$2] = $4 }
NR == FNR { next }

/<class-decl .* size-in-bits=/ {
    end = $2 in recorded_bits && recorded_bits[$2] + 0 < $4 + 0 ? recorded_bits[$2] : $4
    $4 = end
}
/<data-member / { is_new = $4 + 0 >= end + 0 }
!is_new { print }
/<\/data-member>/ { is_new = 0 }
