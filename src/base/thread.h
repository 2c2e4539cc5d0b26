#ifndef SINEW_BASE_THREAD_H
#define SINEW_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* All but faults, on the calling thread and so on those that it starts. Returns the old mask. */
sigset_t block_signals(void);

/* pthread_create under that mask, which leaves signals to the program's own threads. */
int start_thread(pthread_t *thread, void *(*function)(void *), void *argument);

#endif
