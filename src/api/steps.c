#include "api/steps.h"

/* A step that saved no statistics has no file, and then every lookup is refused by name. */
static void open_state(Safetensors *state, const char *folder, Json step)
{
    state->set.source = step.file;
    const char *name = json_text(json_field(step, "state_file"), NULL);
    if (!name)
        return;

    Path path = path_format("%s/%s", folder, name);
    if (is_file(path.text))
        safetensors_open(state, path.text, step.error);
    else
        error_set(step.error, SINEW_BAD_FILE, "missing statistics: there is no file %s", path.text);
}

static void add_step(StepFiles *files, const char *folder, Json step, bool is_after_policy)
{
    if (files->count == MAX_PROCESSOR_STEPS) {
        error_set(step.error, SINEW_UNSUPPORTED, "%s: a policy may have at most %d processor steps",
                  step.file, MAX_PROCESSOR_STEPS);
        return;
    }

    const char *name = json_text(json_field(step, "class"), "");
    Safetensors *state = &files->states[files->count];
    files->steps[files->count++] =
        (ProcessorStep){json_text(json_field(step, "registry_name"), name),
                        json_field(step, "config"), &state->set, is_after_policy};
    open_state(state, folder, step);
}

static Json open_pipeline(StepFiles *files, const char *folder, bool is_after_policy, Error *error)
{
    const char *path = region_format(&files->region, error, "%s/%s", folder,
                                     is_after_policy ? POSTPROCESSOR_FILE : PREPROCESSOR_FILE);
    if (path && !is_file(path))
        error_set(error, SINEW_BAD_FILE,
                  "missing statistics and processor steps: there is no file %s; a folder from "
                  "before LeRobot 0.4 needs LeRobot's migrate_policy_normalization first",
                  path);
    if (failed(error))
        return (Json){0};

    Json root = json_open(path, error);
    Json steps = json_required(root, "steps");
    for (size_t i = 0; i < json_length(steps) && !failed(error); i++)
        add_step(files, folder, json_item(steps, i), is_after_policy);
    return root;
}

bool open_steps(StepFiles *files, const char *folder, Error *error)
{
    files->preprocessor = open_pipeline(files, folder, false, error);
    files->postprocessor = open_pipeline(files, folder, true, error);
    return !failed(error);
}

void close_steps(StepFiles *files)
{
    for (size_t i = 0; i < files->count; i++)
        safetensors_close(&files->states[i]);
    json_close(files->preprocessor);
    json_close(files->postprocessor);
    region_free(&files->region);
}
