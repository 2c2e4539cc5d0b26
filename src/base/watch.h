/* Loading asks many questions whose answer may be no: whether a file is there, or is of some kind.
 * When it is the system that fails, with a read error or no memory, "no" would load another model
 * than the checkpoint's. So while a thread keeps watch, such a fault also latches the watch's
 * error, whichever Error the question was asked with. */
#ifndef SINEW_BASE_WATCH_H
#define SINEW_BASE_WATCH_H

#include "base/error.h"

typedef struct {
    Error *error;
    const char *checkpoint; /* its path. Only elsewhere may a closed folder count as absent */
} Watch;

/* Watches do not nest, and the watch must last until its end. */
bool watch_begin(const Watch *watch);
void watch_end(void);

/* The calling thread's, or NULL. */
const Watch *current_watch(void);

/* After a call on this path has failed: tells the watch, unless errno means that it is absent. */
void note_unreadable(const char *path);

/* realpath() that notes its failure. `resolved` has PATH_MAX bytes. */
bool resolve_path(const char *path, char *resolved);

/* As note_unreadable, but a link to nothing is not absent. A copy of a snapshot in the hub's cache
 * has such links, if its blobs were left behind. */
void note_unreadable_file(const char *path);

/* Latches "cannot read <path>" with errno's cause, notes it as above, and returns false. */
bool fail_to_read(const char *path, Error *error);

#endif
