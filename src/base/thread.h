#ifndef SINEW_BASE_THREAD_H
#define SINEW_BASE_THREAD_H

#include <pthread.h>

/* pthread_create with signals blocked, but for faults. That leaves them to the program's threads.
 */
int start_thread(pthread_t *thread, void *(*function)(void *), void *argument);

#endif
