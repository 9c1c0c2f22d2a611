/* thread.h: threads of weir's own. */
#pragma once

#include <pthread.h>

/* As pthread_create, but none of the program's signals goes to the new thread. */
int weir_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);
