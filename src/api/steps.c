#include "api/steps.h"

#include "api/policy_weights.h"
#include "api/statistics.h"
#include "base/strings.h"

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
    files->steps[files->count++] = (ProcessorStep){
        json_text(json_field(step, "registry_name"), name), json_field(step, "config"),
        files->import ? &files->import->statistics.set : &state->set, is_after_policy};
    if (!files->import)
        open_state(state, folder, step);
}

static Json open_pipeline_file(StepFiles *files, const char *folder, const char *name, Error *error)
{
    if (files->import)
        return imported_document(files->import, name, error);

    const char *path = region_format(&files->region, error, "%s/%s", folder, name);
    if (path && !is_file(path))
        error_set(error, SINEW_BAD_FILE,
                  "missing statistics and processor steps: there is no file %s", path);
    return failed(error) ? (Json){NULL, folder, name, error} : json_open(path, error);
}

static Json open_pipeline(StepFiles *files, const char *folder, bool is_after_policy, Error *error)
{
    const char *name = is_after_policy ? POSTPROCESSOR_FILE : PREPROCESSOR_FILE;
    Json root = open_pipeline_file(files, folder, name, error);
    Json steps = json_required(root, "steps");
    for (size_t i = 0; i < json_length(steps) && !failed(error); i++)
        add_step(files, folder, json_item(steps, i), is_after_policy);
    return root;
}

static bool open_old_weights(StepFiles *files, const char *folder, Error *error)
{
    Safetensors *weights = &files->old_weights;
    Path path = path_format("%s/model.safetensors", folder);
    if (has_file(folder, PREPROCESSOR_FILE) || has_file(folder, POSTPROCESSOR_FILE) ||
        !is_file(path.text) || !safetensors_open(weights, path.text, error) ||
        !unwrap_names(&weights->set, &files->region, error))
        return false;

    for (size_t i = 0; i < weights->set.count; i++) {
        const char *name = weights->set.tensors[i].name;
        if (starts_with(name, INPUT_MODULE) || starts_with(name, OUTPUT_MODULE))
            return true;
    }
    safetensors_close(weights);
    return false;
}

bool open_steps(StepFiles *files, const char *folder, const Import *import, Error *error)
{
    Json supplied = imported_document(import, PREPROCESSOR_FILE, error);
    files->import = supplied.value ? import : NULL;
    json_close(supplied);
    if (!files->import && open_old_weights(files, folder, error))
        return true;

    files->preprocessor = open_pipeline(files, folder, false, error);
    files->postprocessor = open_pipeline(files, folder, true, error);
    return !failed(error);
}

void close_steps(StepFiles *files)
{
    for (size_t i = 0; i < files->count; i++)
        safetensors_close(&files->states[i]);
    safetensors_close(&files->old_weights);
    json_close(files->preprocessor);
    json_close(files->postprocessor);
    region_free(&files->region);
}
