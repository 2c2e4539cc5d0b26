#ifndef SINEW_BASE_THREAD_H
#define SINEW_BASE_THREAD_H

#include <pthread.h>

/* pthread_create with every signal blocked, which leaves them to the program's own threads. */
int start_thread(pthread_t *thread, void *(*function)(void *), void *argument);

#endif
