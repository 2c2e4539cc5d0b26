/* How many threads this process can keep running. */
#ifndef SINEW_BASE_PROCESSORS_H
#define SINEW_BASE_PROCESSORS_H

#include <stddef.h>

/* Those of the affinity mask, or fewer under a quota. `root` goes before the paths of /proc and of
 * the control groups, and is "" outside tests. */
size_t usable_processors(const char *root);

/* The tightest CPU quota of this process's control groups and their ancestors, in processors. It is
 * rounded down, but not to 0, because a group that overspends is stopped for the rest of its
 * period. SIZE_MAX if there is none that can be read. */
size_t processor_quota(const char *root);

#endif
