/* The kernel's files of another machine, for the `root` of base/control_groups.h. */
#ifndef SINEW_TESTS_MADE_UP_SYSTEM_H
#define SINEW_TESTS_MADE_UP_SYSTEM_H

#include "base/file.h"

/* Lines of the table of mounts: version 2 at /cg, and version 1 at /NAMES. */
#define UNIFIED(top) "30 24 0:26 " top " /cg rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw\n"
#define CONTROLLER(top, names) "31 24 0:27 " top " /" names " rw - cgroup cgroup rw," names "\n"

enum {
    MAX_SYSTEM_FILES = 4
};

typedef struct {
    const char *name, *text;
} SystemFile;

/* A new folder, with this process's groups, its mounts, and the files that have a name. */
Path make_system(const char *groups, const char *mounts, const SystemFile files[MAX_SYSTEM_FILES]);

#endif
