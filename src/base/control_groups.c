#include "base/control_groups.h"

#include <stdio.h>

#include "base/sizes.h"
#include "base/strings.h"

typedef struct {
    const char *root, *controller;
    GroupLimit *read_limit;
} Search;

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

Path kernel_line(const char *folder, const char *name, const char *start)
{
    Path line;
    bool is_found = false;
    FILE *file = fopen(path_format("%s/%s", folder, name).text, "re");
    while (!is_found && read_line(file, &line))
        is_found = starts_with(line.text, start);
    close_file(file);
    return path_format("%s", is_found ? line.text + strlen(start) : "");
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

static bool lists(char *list, const char *controller)
{
    while (*list)
        if (strcmp(next_field(&list, ','), controller) == 0)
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

/* This process's group in version 2's hierarchy, or in that of version 1's controller. */
static Path own_group(const Search *search, bool is_unified)
{
    Path group = {""};
    FILE *file = fopen(path_format("%s/proc/self/cgroup", search->root).text, "re");
    for (Path line; read_line(file, &line);) {
        char *rest = line.text;
        next_field(&rest, ':');
        char *controllers = next_field(&rest, ':');
        if (is_unified ? !controllers[0] : lists(controllers, search->controller))
            group = path_format("%s", rest);
    }
    close_file(file);
    return group;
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
static size_t limit_of_mount(const Search *search, char *line)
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
    if (!is_unified && !(strcmp(type, "cgroup") == 0 && lists(line, search->controller)))
        return SIZE_MAX;

    size_t least = SIZE_MAX;
    Path group = own_group(search, is_unified);
    for (char *below = path_below(group.text, top); below;) {
        Path path = path_format("%s%s%s", search->root, folder, below);
        least = smaller(least, search->read_limit(path.text, is_unified));

        char *slash = strrchr(below, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
    return least;
}

size_t tightest_group_limit(const char *root, const char *controller, GroupLimit *read_limit)
{
    Search search = {root, controller, read_limit};
    size_t least = SIZE_MAX;
    FILE *file = fopen(path_format("%s/proc/self/mountinfo", root).text, "re");
    for (Path line; read_line(file, &line);)
        least = smaller(least, limit_of_mount(&search, line.text));
    close_file(file);
    return least;
}
