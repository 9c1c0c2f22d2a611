/* unwind.h: the calling thread's return addresses, from libunwind if the system has it, and else from the C library. */
#pragma once

/* Loads the unwinder, which an allocation should not have to do. */
void weir_unwind_start(void);

/* Innermost first. Returns their count. */
int weir_unwind(void **addresses, int room);
