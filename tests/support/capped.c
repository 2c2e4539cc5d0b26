#include "support/fixture_test.h"

#include "support/capped.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool apply(Caps caps)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    (void)caps;
    return true;
#else
    rlim_t bytes = (rlim_t)caps.megabytes << 20;
    return setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes}) == 0 &&
           setrlimit(RLIMIT_CPU, &(struct rlimit){caps.seconds, caps.seconds}) == 0;
#endif
}

Error run_capped(Caps caps, void (*job)(const void *context, Error *error), const void *context)
{
    Error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "out of memory");

    pid_t child = fork();
    if (child == 0) {
        /* cmocka would catch these, and go on with its tests in the child. */
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        signal(SIGFPE, SIG_DFL);
        if (!apply(caps))
            _exit(EXIT_FAILURE);
        job(context, shared);
        _exit(EXIT_SUCCESS);
    }

    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child, "cannot run a child");
    Error error = *shared;
    munmap(shared, sizeof *shared);
    require(status == 0, "the child ended with %s",
            WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a failure");
    return error;
}
