#include "cli/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The next file to be opened would take a closed stream's number, and be written as that stream.
 * Opened the wrong way round, these fail as the closed ones would. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* In a script that was saved on Windows, one ends each line's last word. */
static void cut_carriage_return(char *word)
{
    size_t length = strlen(word);
    if (length > 1 && word[length - 1] == '\r')
        word[length - 1] = '\0';
}

/* Mapped files have no other way to report a failed read. */
static void stop_at_lost_file(int number)
{
    static const char text[] =
        "sinew: a file was cut short or became unreadable while it was in use; replace a model's "
        "files with mv, as cp overwrites them in place\n";
    (void)number;
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _exit(EXIT_FAILURE);
}

void prepare_process(int argc, char **argv)
{
    /* A write past `ulimit -f` then fails like any other, and its draft is cleared away. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGBUS, stop_at_lost_file);
    occupy_closed_streams();
    for (int i = 1; i < argc; i++)
        cut_carriage_return(argv[i]);
}
