/* The names in a folder, in no order:
 *     for (FolderCursor c = folder_entries(path); folder_next(&c);) use(c.name);
 * Only the loop's own end closes the folder, so do not leave it early. */
#ifndef SINEW_BASE_FOLDER_H
#define SINEW_BASE_FOLDER_H

#include <dirent.h>
#include <stdbool.h>

typedef struct {
    const char *name; /* never "." or "..", nor one that starts with "._" */
    const char *path; /* of the folder, borrowed */
    DIR *listing;
} FolderCursor;

/* What is absent, or is no folder, has no entries. Other failures go to the watch. */
FolderCursor folder_entries(const char *path);
bool folder_next(FolderCursor *cursor);

#endif
