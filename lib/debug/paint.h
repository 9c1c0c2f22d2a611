/* paint.h: writes the patterns of red zones and poison, and looks for damage to them. The caller owns the record.
 *
 * Only pageable memory, and the host backend's, is touched directly. The rest goes through the driver, which fails
 * where a reset would make the host fault. It uses a stream of weir's own that no capture involves, and waits for it.
 * A pattern that could not be written or read is not checked. */
#pragma once

#include "lib/debug/guard.h"

/* Whether work queued on the lane may paint this block. */
bool weir_paint_can_queue(const weir_guard *guard, const weir_lane *lane);

/* In these two, `lane` is NULL if no work uses the block. Otherwise the painting is queued there. */
/* Paints the red zones, and poisons the bytes from `fresh` on. */
void weir_paint_live(weir_guard *guard, size_t fresh, const weir_lane *lane);
void weir_paint_freed(weir_guard *guard, const weir_lane *lane);

/* False while the driver fails to say that painting on weir's stream is done. Nobody may have the block till then. */
bool weir_paint_is_over(weir_guard *guard);

/* No work may be using the block. Each reports what it finds. */
void weir_check_zones(weir_guard *guard);
void weir_check_poison(const weir_guard *guard);

/* Drops the device's stream. */
void weir_paint_forget(int device, bool intact);
