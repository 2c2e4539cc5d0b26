#include "base/watch.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/strings.h"

/* A loaded library's _Thread_local is allocated at its first use, and failing that aborts. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&key, NULL) == 0;
}

static bool is_ready(void)
{
    return pthread_once(&once, create_key) == 0 && has_key;
}

bool watch_begin(const Watch *watch)
{
    return (is_ready() && pthread_setspecific(key, watch) == 0) ||
           fail(watch->error, SINEW_OUT_OF_MEMORY, "out of memory for a thread's own data");
}

void watch_end(void)
{
    if (is_ready())
        pthread_setspecific(key, NULL);
}

const Watch *current_watch(void)
{
    return is_ready() ? pthread_getspecific(key) : NULL;
}

static void report_cause(const char *path, int cause, Error *error)
{
    error_set(error, cause == ENOMEM ? SINEW_OUT_OF_MEMORY : SINEW_BAD_FILE, "cannot read %s: %s",
              path, strerror(cause));
}

/* Configs name paths of the machine that trained them, such as under /root, which here may be
 * closed to us. */
static bool means_absent(const Watch *watch, const char *path, int cause)
{
    size_t length = strlen(watch->checkpoint);
    bool is_inside = length > 0 && starts_with(path, watch->checkpoint) &&
                     (path[length] == '/' || path[length - 1] == '/');
    struct stat status;
    if (cause == EACCES)
        return !is_inside && lstat(path, &status) != 0 && (errno == EACCES || errno == ENOENT);
    return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG;
}

void note_unreadable(const char *path)
{
    int cause = errno;
    const Watch *watch = current_watch();
    if (watch && !means_absent(watch, path, cause))
        report_cause(path, cause, watch->error);
    errno = cause;
}

bool resolve_path(const char *path, char *resolved)
{
    bool is_resolved = realpath(path, resolved) != NULL;
    if (!is_resolved)
        note_unreadable(path);
    return is_resolved;
}

static void note_broken_link(const char *path)
{
    const Watch *watch = current_watch();
    struct stat status;
    if (!watch)
        return;

    if (lstat(path, &status) != 0)
        note_unreadable(path);
    else if (S_ISLNK(status.st_mode))
        error_set(watch->error, SINEW_BAD_FILE,
                  "%s is a link to a file that is missing; copy the folder with `cp -L`", path);
}

void note_unreadable_file(const char *path)
{
    if (errno == ENOENT)
        note_broken_link(path);
    else
        note_unreadable(path);
}

bool fail_to_read(const char *path, Error *error)
{
    int cause = errno;
    note_unreadable_file(path);
    report_cause(path, cause, error);
    return false;
}
