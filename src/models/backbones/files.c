#include "models/backbones/files.h"

#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "format/hub.h"
#include "template/find.h"

/* A template that trims or recases its text would lose this. */
#define PROBE " Any Task "

static bool find_named(const PolicySource *source, const char *name, const char *file, Path *path)
{
    return source->backbone ? find_model_file(".", source->backbone, file, path)
                            : find_model_file(source->folder, name, file, path);
}

static void report_missing(const PolicySource *source, const char *name, const char *file)
{
    error_set(source->config.error, SINEW_BAD_FILE,
              "cannot find %s of the backbone \"%.300s\", as a path or in the Hugging Face cache; "
              "download it with `hf download NAME %s`, or give its folder with --backbone",
              file, source->backbone ? source->backbone : name, file);
}

/* The config.json beside a tokenizer may be the policy's own. */
static bool describes_a_tower(const char *path)
{
    Error ignored = {0};
    Json root = json_open(path, &ignored);
    bool has_tower = json_field(root, "vision_config").value != NULL;
    json_close(root);
    return has_tower;
}

bool find_backbone_config(const PolicySource *source, const char *name, bool is_built_in,
                          Path *path)
{
    if (find_named(source, name, "config.json", path))
        return true;
    if (!source->backbone && is_built_in)
        return false;

    *path = sibling_path(source->tokenizer_path, "config.json");
    if (!source->backbone && describes_a_tower(path->text))
        return true;

    report_missing(source, name, "config.json");
    return false;
}

Path find_backbone_folder(const PolicySource *source, const char *name, const char *const *files)
{
    Path path;
    for (size_t i = 0; files[i]; i++)
        if (find_named(source, name, files[i], &path))
            return sibling_path(path.text, ".");

    path = sibling_path(source->tokenizer_path, ".");
    for (size_t i = 0; files[i]; i++)
        if (has_file(path.text, files[i]))
            return path;

    report_missing(source, name, files[0]);
    return path;
}

/* ---- The chat template ---- */

static Json turn_variables(TurnPlan plan, Error *error)
{
    static const char picture[] = "{\"type\": \"image\", \"image\": \"frame\"}";
    static const char words[] = "{\"type\": \"text\", \"text\": \"" PROBE "\"}";
    char parts[(MAX_CAMERAS + 1) * (sizeof picture + 2) + sizeof words];
    char *end = parts;
    size_t last = smaller(plan.pictures, MAX_CAMERAS);
    for (size_t i = 0; i <= last; i++) {
        bool is_text = i == (plan.starts_with_text ? 0 : last);
        end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), is_text ? words : picture);
    }

    char text[sizeof parts + 256];
    snprintf(text, sizeof text,
             "{\"add_generation_prompt\": %s, \"tools\": null, \"documents\": null, \"messages\": "
             "[{\"role\": \"user\", \"content\": [%s]}]}",
             plan.opens_answer ? "true" : "false", parts);
    return json_parse(text, strlen(text), "a user's turn", error);
}

bool split_at_probe(ChatTurn *turn, const char *text, const char *probe)
{
    const char *found = strstr(text, probe);
    if (!found || count_occurrences(text, probe) != 1)
        return false;

    int before = snprintf(turn->before, sizeof turn->before, "%.*s", (int)(found - text), text);
    int after = snprintf(turn->after, sizeof turn->after, "%s", found + strlen(probe));
    return (size_t)before < sizeof turn->before && (size_t)after < sizeof turn->after;
}

/* Returns what the template fails to do, or NULL. */
static const char *split_turn(ChatTurn *turn, const char *text, TurnPlan plan)
{
    if (count_occurrences(text, PROBE) != 1)
        return "show the user's text once and unchanged";
    if (plan.mark && count_occurrences(text, plan.mark) != plan.pictures)
        return "mark each picture once";
    if (!split_at_probe(turn, text, PROBE))
        return "write under 2,048 bytes before the user's text, and under 512 after it";
    return NULL;
}

void find_chat_turn(ChatTurn *turn, const PolicySource *source, const char *name, TurnPlan plan)
{
    static const char *const files[] = {"chat_template.json", "chat_template.jinja",
                                        "tokenizer_config.json", NULL};
    Error *error = source->config.error;
    Path folder = find_backbone_folder(source, name, files);
    Template *template = template_find(folder.text, folder.text, error, error);
    if (!template)
        report_missing(source, name, files[0]);

    Json variables = turn_variables(plan, error);
    TemplateInput input = {.trusted = variables.value};
    Rendering rendering = {0};
    const char *duty = NULL;
    if (!failed(error) && template_render(template, &input, &rendering, error))
        duty = split_turn(turn, rendering.text, plan);
    if (duty)
        error_set(error, SINEW_UNSUPPORTED, "the chat template in %s must %s", folder.text, duty);

    rendering_free(&rendering);
    json_close(variables);
    template_free(template);
}
