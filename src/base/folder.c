#include "base/folder.h"

#include <errno.h>

#include "base/strings.h"
#include "base/watch.h"

/* macOS puts a "._" file beside each one on a USB stick or in an archive. */
static bool is_skipped(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || starts_with(name, "._");
}

FolderCursor folder_entries(const char *path)
{
    DIR *listing = opendir(path);
    if (!listing)
        note_unreadable(path);
    return (FolderCursor){.path = path, .listing = listing};
}

bool folder_next(FolderCursor *cursor)
{
    while (cursor->listing) {
        errno = 0;
        const struct dirent *entry = readdir(cursor->listing);
        if (entry && !is_skipped(entry->d_name)) {
            cursor->name = entry->d_name;
            return true;
        }
        if (entry)
            continue;

        if (errno != 0)
            note_unreadable(cursor->path);
        closedir(cursor->listing);
        cursor->listing = NULL;
    }
    return false;
}
