/* The limits of Linux's control groups, in both versions. */
#ifndef SINEW_BASE_CONTROL_GROUPS_H
#define SINEW_BASE_CONTROL_GROUPS_H

#include "base/file.h"

/* Reads one group's limit from its folder, or gives SIZE_MAX. Version 2 is the unified one. */
typedef size_t GroupLimit(const char *folder, bool is_unified);

/* The least over this process's groups and their ancestors. `root` goes before the paths of /proc
 * and of the groups, and is "" outside tests. `controller` is version 1's name, such as "cpu". */
size_t tightest_group_limit(const char *root, const char *controller, GroupLimit *read_limit);

/* Of one of the kernel's files: what follows `start` on the first line that has it there. Empty if
 * there is no such line or file. */
Path kernel_line(const char *folder, const char *name, const char *start);

#endif
