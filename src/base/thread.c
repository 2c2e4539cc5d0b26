#include "base/thread.h"

#include "base/sizes.h"

sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);

    /* A thread's own fault would otherwise end the program without reaching its handler. */
    static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&all, faults[i]);

    pthread_sigmask(SIG_SETMASK, &all, &previous);
    return previous;
}

int start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    sigset_t previous = block_signals();
    int cause = pthread_create(thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return cause;
}
