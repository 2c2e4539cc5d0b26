#include "base/processors.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/strings.h"

/* A longer line is cut, which loses only the options of some overlay. */
static bool read_line(FILE *file, Path *line)
{
    _Static_assert(sizeof line->text == 4096, "the width below");
    return file && fscanf(file, " %4095[^\n]%*[^\n]", line->text) == 1;
}

static void close_file(FILE *file)
{
    if (file)
        fclose(file);
}

static Path first_line(const char *folder, const char *name)
{
    Path line;
    FILE *file = fopen(path_format("%s/%s", folder, name).text, "re");
    if (!read_line(file, &line))
        line.text[0] = '\0';
    close_file(file);
    return line;
}

/* Cuts the next field from `*rest`. Those past the end are empty. */
static char *next_field(char **rest, char separator)
{
    char *field = *rest;
    char *end = strchr(field, separator);
    *rest = end ? end + 1 : field + strlen(field);
    if (end)
        *end = '\0';
    return field;
}

static bool lists_cpu(char *list)
{
    while (*list)
        if (strcmp(next_field(&list, ','), "cpu") == 0)
            return true;
    return false;
}

/* The table of mounts spells a space as \040. */
static char *unescaped(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* This process's group in version 2's hierarchy, or in that of version 1's cpu controller. */
static Path own_group(const char *root, bool is_unified)
{
    Path group = {""};
    FILE *file = fopen(path_format("%s/proc/self/cgroup", root).text, "re");
    for (Path line; read_line(file, &line);) {
        char *rest = line.text;
        next_field(&rest, ':');
        char *controllers = next_field(&rest, ':');
        if (is_unified ? !controllers[0] : lists_cpu(controllers))
            group = path_format("%s", rest);
    }
    close_file(file);
    return group;
}

/* With no limit, version 2 has "max" for the quota, and version 1 has -1. */
static size_t quota_of_group(const char *folder, bool is_unified)
{
    Path line = first_line(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us");
    char *rest;
    long long quota = strtoll(line.text, &rest, 10);
    long long period =
        strtoll(is_unified ? rest : first_line(folder, "cpu.cfs_period_us").text, NULL, 10);
    return quota > 0 && period > 0 ? larger((size_t)(quota / period), 1) : SIZE_MAX;
}

/* A container's mount shows only the groups from `top` down. For another, this gives NULL. */
static char *path_below(char *group, const char *top)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    bool is_below = group[0] == '/' && !starts_with(group, "/..") && starts_with(group, top) &&
                    (group[length] == '/' || group[length] == '\0');
    return is_below ? group + length : NULL;
}

/* The line is "ID PARENT DEVICE TOP FOLDER OPTIONS... - TYPE SOURCE OPTIONS". */
static size_t quota_of_mount(const char *root, char *line)
{
    for (size_t skipped = 0; skipped < 3; skipped++)
        next_field(&line, ' ');
    const char *top = unescaped(next_field(&line, ' '));
    const char *folder = unescaped(next_field(&line, ' '));
    while (*line && strcmp(next_field(&line, ' '), "-") != 0)
        continue;

    const char *type = next_field(&line, ' ');
    next_field(&line, ' ');
    bool is_unified = strcmp(type, "cgroup2") == 0;
    if (!is_unified && !(strcmp(type, "cgroup") == 0 && lists_cpu(line)))
        return SIZE_MAX;

    size_t least = SIZE_MAX;
    Path group = own_group(root, is_unified);
    for (char *below = path_below(group.text, top); below;) {
        Path path = path_format("%s%s%s", root, folder, below);
        least = smaller(least, quota_of_group(path.text, is_unified));

        char *slash = strrchr(below, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
    return least;
}

size_t processor_quota(const char *root)
{
    size_t least = SIZE_MAX;
    FILE *file = fopen(path_format("%s/proc/self/mountinfo", root).text, "re");
    for (Path line; read_line(file, &line);)
        least = smaller(least, quota_of_mount(root, line.text));
    close_file(file);
    return least;
}

static size_t allowed_processors(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

size_t usable_processors(const char *root)
{
    return smaller(allowed_processors(), processor_quota(root));
}
