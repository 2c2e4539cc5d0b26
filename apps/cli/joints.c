#include "cli/joints.h"

#include <stdio.h>

#include "base/error.h"

JointName name_joint(const char *vector, const sinew_group *groups, size_t group_count,
                     size_t index)
{
    size_t group = 0;
    size_t place = index;
    while (group < group_count && place >= groups[group].size)
        place -= groups[group++].size;

    JointName name;
    if (group == group_count)
        snprintf(name.text, sizeof name.text, "%s[%zu]", vector, index);
    else if (groups[group].size == 1)
        snprintf(name.text, sizeof name.text, "%.60s", groups[group].name);
    else
        snprintf(name.text, sizeof name.text, "%.60s[%zu]", groups[group].name, place);
    make_printable(name.text);
    return name;
}
