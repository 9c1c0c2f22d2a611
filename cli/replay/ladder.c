#include "cli/replay/ladder.h"

uint64_t ladder_descend(ladder self, uint64_t low, uint64_t high)
{
    while (high - low > 1) {
        if (self.stride >= high - low)
            self.stride = (high - low) / self.parts;
        self.stride += self.stride == 0;
        rung_outcome outcome = self.try_rung(self.context, high - self.stride);
        if (outcome == RUNG_UNTRIED)
            break;
        if (outcome == RUNG_FITS)
            high -= self.stride;
        else
            low = high - self.stride;
    }
    return high;
}
