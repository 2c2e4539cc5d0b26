#include "base/thread.h"

#include <signal.h>

int start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int cause = pthread_create(thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return cause;
}
