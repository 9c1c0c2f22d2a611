/* binding.h: how many ranks use each of this process's devices, when a launcher or a script chooses what each sees. */
#pragma once

/* The first answer stands, since ranks that have ended can no longer be seen. It may wait a second for ranks that are
 * still starting. The caller provides the locking. */
unsigned weir_ranks_per_device(int visible_devices);
