#include "shell/system.h"

#ifdef __SANITIZE_THREAD__
/* The shell is killed, not asked to exit, so a race must end it at once to fail a test. */
IMPORT const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "halt_on_error=1";
}
#endif

int main(void)
{
    shell_serve();
}
