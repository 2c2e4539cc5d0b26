#include "format/training_run.h"

#include <stdlib.h>
#include <string.h>

#include "base/folder.h"

#define POLICY "pretrained_model"

static bool holds_policy(const char *step)
{
    return has_file(step, POLICY "/config.json");
}

/* `last` is a symbolic link, which a copy often loses. */
static Path latest_step(const char *steps)
{
    Path latest = path_format("%s/last", steps);
    if (holds_policy(latest.text))
        return latest;

    unsigned long long highest = 0;
    for (FolderCursor entry = folder_entries(steps); folder_next(&entry);) {
        const char *name = entry.name;
        unsigned long long number = strtoull(name, NULL, 10);
        Path step = path_format("%s/%s", steps, name);
        if (!name[strspn(name, "0123456789")] && number >= highest && holds_policy(step.text)) {
            highest = number;
            latest = step;
        }
    }
    return latest;
}

Path trained_policy_folder(const char *folder)
{
    Path given = path_format("%s", folder);
    if (has_file(folder, "config.json"))
        return given;

    Path steps = path_format("%s/checkpoints", folder);
    Path step =
        holds_policy(folder) ? given : latest_step(is_folder(steps.text) ? steps.text : folder);
    return holds_policy(step.text) ? path_format("%s/" POLICY, step.text) : given;
}
