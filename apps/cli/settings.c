#include "cli/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "cli/inputs.h"
#include "cli/options.h"
#include "cli/text_file.h"

/* A # inside a word may be part of a path. */
static void cut_comment(char *line)
{
    char *mark = strchr(line, '#');
    while (mark && mark > line && !isspace((unsigned char)mark[-1]))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
}

static bool apply_line(Arguments *arguments, char *line, Error *error)
{
    cut_comment(line);
    line = trimmed(line);
    if (!line[0])
        return true;

    char *equals = strchr(line, '=');
    if (!equals || !equals[1])
        return fail(error, SINEW_BAD_FILE, "expected NAME = VALUE, not \"%.100s\"", line);

    *equals = '\0';
    return change_setting(arguments, (Change){trimmed(line), unquoted(equals + 1)}, error);
}

static bool apply_file(const Context *context, const char *path, Arguments *arguments)
{
    char *rest = read_typed_text(context, path);
    if (!rest)
        return false;

    for (size_t number = 1; rest; number++) {
        Error cause = {0};
        if (!apply_line(arguments, strsep(&rest, "\n"), &cause))
            return fail(context->error, SINEW_BAD_FILE, "%s:%zu: %s", path, number, cause.message);
    }
    return true;
}

bool apply_changes(const Context *context, Changes changes, Arguments *arguments)
{
    for (const Change *change = changes.items; change < changes.items + changes.count; change++) {
        bool is_file = strcmp(change->name, "config") == 0;
        if (is_file ? !apply_file(context, change->value, arguments)
                    : !change_setting(arguments, *change, context->error))
            return false;
    }
    return true;
}

bool settle_settings(const Context *context, Arguments *arguments)
{
    return (!arguments->config_path || apply_file(context, arguments->config_path, arguments)) &&
           apply_changes(context, arguments->flags, arguments);
}

bool load_model(Context *context, sinew_model **model)
{
    double start = clock_seconds();
    sinew_session_options session = session_options(context, NULL);
    sinew_load_options options = context->arguments->load;
    options.npu_session = &session;
    options.diagnostics = &context->arguments->diagnostics;
    if (sinew_model_load(context->path, &options, model, context->error) != SINEW_OK)
        return false;

    context->model = *model;
    context->owner = model;
    context->info = sinew_model_describe(*model);
    context->load_seconds = clock_seconds() - start;
    return true;
}

void release_model(const Context *context)
{
    if (!*context->owner)
        return;

    for (size_t i = 0; i < context->info->warning_count; i++)
        fprintf(stderr, "sinew: warning: %s\n", context->info->warnings[i]);
    sinew_model_free(*context->owner);
    *context->owner = NULL;
}
