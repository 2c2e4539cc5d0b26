#include "support/made_up_system.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "support/temporary.h"

static void put_file(const char *root, const char *name, const char *text)
{
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(path_format("%s/%.*s", root, (int)(slash - name), name).text, 0700);
    write_whole_file(path_format("%s/%s", root, name).text, text, strlen(text));
}

Path make_system(const char *groups, const char *mounts, const SystemFile files[MAX_SYSTEM_FILES])
{
    /* A container's first mount is an overlay, whose options name all of its layers. */
    char table[8000];
    snprintf(table, sizeof table, "20 1 0:20 / / rw - overlay overlay rw,lowerdir=%06000d\n%s", 0,
             mounts);

    Path root = temporary_folder();
    put_file(root.text, "proc/self/cgroup", groups);
    put_file(root.text, "proc/self/mountinfo", table);
    for (size_t i = 0; i < MAX_SYSTEM_FILES && files[i].name; i++)
        put_file(root.text, files[i].name, files[i].text);
    return root;
}
