/* From a policy's checkpoint to its graph. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/model.h"
#include "api/steps.h"
#include "base/strings.h"
#include "text/auto.h"

typedef struct {
    sinew_model *model;
    const sinew_load_options *options;
    const char *folder;
    Import *import; /* NULL for a folder that is read as it is */
    Error *error;
    StepFiles files;
    PolicySource source;
} Load;

static bool open_weights(const Load *load, Json config)
{
    sinew_model *model = load->model;
    if (load->import) {
        model->weights.set = load->import->weights.set;
        return unwrap_names(&model->weights.set, &model->weights.region, load->error);
    }

    const char *base = load->options->base;
    if (!open_policy_weights(&model->weights, load->folder, config, base))
        return false;

    bool is_fine_tune = model->architecture->has_base && json_field(config, "type").value;
    return !base || model->weights.adapter.set.count > 0 || is_fine_tune ||
           fail(load->error, SINEW_BAD_INPUT,
                "--base is for an adapter or a GR00T fine-tune, but %s is neither", load->folder);
}

static void add_planned_tokens(const Load *load)
{
    sinew_model *model = load->model;
    const TokenizerPlan *plan = &model->processors.tokenizer;
    if (model->tokenizer && plan->added_token_count > 0)
        tokenizer_add(model->tokenizer, plan->added_tokens, plan->added_token_count, true,
                      load->error);
}

static Json open_tokenizer(const Load *load, const char *path)
{
    sinew_model *model = load->model;
    TokenizerPlan *plan = &model->processors.tokenizer;
    Json settings = tokenizer_settings(path, plan->name, load->error);
    if (load->source.trained_with > 0 && load->source.trained_with < 5)
        follow_transformers_4(settings);
    model->tokenizer = tokenizer_open_auto(path, settings);
    add_planned_tokens(load);
    if (!settings.value)
        add_warning(&model->warnings, load->error,
                    "%s has no tokenizer_config.json beside it, which can change a task's tokens",
                    path);

    const char *side = json_text(json_field(settings, "truncation_side"), "right");
    plan->encoding.truncate_left = strcmp(side, "left") == 0;
    return settings;
}

/* Returns the tokenizer's settings. One that a model's file holds has none, and that file's path.
 */
static Json take_tokenizer(const Load *load, Path *path)
{
    sinew_model *model = load->model;
    Json none = {NULL, load->folder, "the tokenizer", load->error};
    if (!load->import || !load->import->tokenizer || load->options->tokenizer)
        return find_tokenizer(model, load->folder, load->options, path, load->error)
                   ? open_tokenizer(load, path->text)
                   : none;

    *path = path_format("%s", load->import->path);
    model->tokenizer = load->import->tokenizer;
    load->import->tokenizer = NULL;
    add_planned_tokens(load);
    return none;
}

static bool build_policy(const Load *load)
{
    sinew_model *model = load->model;
    Path tokenizer_path = {""};
    PolicySource source = load->source;
    source.weights = root_scope(model->graph);
    source.tokenizer_path = tokenizer_path.text;

    if (model->architecture->reads_text)
        source.tokenizer_settings = take_tokenizer(load, &tokenizer_path);
    source.tokenizer = model->tokenizer;

    if (!failed(load->error))
        model->traits = model->architecture->build(model->policy, &source);
    json_close(source.tokenizer_settings);

    /* An overlap's rows are moved to a new state through the steps' scaling, which these lack. */
    model->traits.adds_state |=
        model->architecture->normalises_itself && model->processors.is_relative;

    /* A folder with processor steps may have kept the old statistics too. */
    ignore_parameters(source.weights, INPUT_MODULE);
    ignore_parameters(source.weights, TARGET_MODULE);
    ignore_parameters(source.weights, OUTPUT_MODULE);
    if (source.solver_steps > 0 && model->traits.steps.trained == 0)
        error_set(load->error, SINEW_BAD_INPUT,
                  "--steps (solver_steps) is for flow and diffusion policies, but %s has no solver",
                  model->architecture->type);
    return check_parameters_claimed(model->graph);
}

static bool take_levers(const Load *load)
{
    const sinew_load_options *options = load->options;
    Features *features = &load->model->features;
    if (options->solver_steps > MAX_SOLVER_STEPS)
        return fail(load->error, SINEW_BAD_INPUT,
                    "--steps (solver_steps) is %zu, but the most is %d", options->solver_steps,
                    MAX_SOLVER_STEPS);
    if (options->action_rows > features->chunk_size)
        return fail(load->error, SINEW_BAD_INPUT,
                    "--actions (action_rows) is %zu, but the policy's chunk has only %zu rows",
                    options->action_rows, features->chunk_size);

    size_t rows = options->action_rows ? options->action_rows : features->chunk_size;
    load->model->action_rows = rows;
    features->action_steps = smaller(features->action_steps, rows);

    /* A tick's mean takes in the late rows of old chunks, and would change without them. */
    features->needed_rows = features->ensembles ? features->chunk_size : rows;
    return true;
}

static bool read_version(const char *text, unsigned *minor, Error *error)
{
    if (!text)
        return true;

    char *end = NULL;
    if (starts_with(text, "0.") && isdigit((unsigned char)text[2]))
        *minor = (unsigned)smaller(strtoul(text + 2, &end, 10), UINT_MAX);
    return (end && *minor > 0 && (*end == '\0' || *end == '.')) ||
           fail(error, SINEW_BAD_INPUT,
                "--trained-with (trained_with) takes a version of LeRobot such as 0.4, not "
                "\"%.100s\"",
                text);
}

static bool take_choices(Load *load, Json config)
{
    sinew_model *model = load->model;
    const sinew_load_options *options = load->options;
    load->source = (PolicySource){.config = config,
                                  .folder = load->folder,
                                  .import = load->import,
                                  .features = &model->features,
                                  .steps = load->files.steps,
                                  .region = &model->region,
                                  .warnings = &model->warnings,
                                  .backbone = options->backbone,
                                  .base = options->base,
                                  .embodiment = options->embodiment,
                                  .statistics = options->statistics,
                                  .rename = options->rename,
                                  .solver_steps = options->solver_steps};

    if (options->embodiment && !model->architecture->has_embodiments)
        return fail(load->error, SINEW_BAD_INPUT,
                    "--embodiment is for policies that serve several robots, but %s serves one",
                    model->architecture->type);
    return read_version(options->trained_with, &load->source.trained_with, load->error);
}

/* All that needs no weights. */
static bool read_settings(Load *load, Json config)
{
    sinew_model *model = load->model;
    if (!load->import)
        model->architecture = require_architecture(load->folder, config);
    const Architecture *architecture = model->architecture;
    if (!architecture || !take_choices(load, config))
        return false;

    if (json_field(config, "type").value &&
        (!read_policy_config(model, config) ||
         !open_steps(&load->files, load->folder, load->import, load->error)))
        return false;
    load->source.step_count = load->files.count;
    if (load->files.old_weights.set.count > 0) {
        if (load->source.trained_with > 3)
            return fail(
                load->error, SINEW_BAD_INPUT,
                "--trained-with is %.100s, but %s has its statistics inside the weights, as "
                "only LeRobot 0.3 and earlier saved them",
                load->options->trained_with, load->folder);
        load->source.old_statistics = &load->files.old_weights.set;
        load->source.trained_with = 3;
    }

    model->policy = region_allocate(&model->region, 1, architecture->size, load->error);
    if (model->policy && architecture->prepare)
        architecture->prepare(model->policy, &load->source, &model->features,
                              &model->processors.tokenizer);
    return !failed(load->error) &&
           read_processors(&model->processors, architecture, &load->source, &model->features);
}

bool import_checkpoint(sinew_model *model, const Location *location,
                       const sinew_load_options *options, Error *error)
{
    Import *import = &model->weights.import;
    *import = (Import){.options = options, .warnings = &model->warnings, .error = error};
    if (!*location->onnx.text && import_begin(import, location->path.text))
        model->architecture = import_policy(import);
    if (model->architecture)
        return true;

    /* A language model takes the file from here, so that it is parsed once. */
    if (!location->is_gguf)
        import_close(import);
    return location->is_weight_file &&
           fail(error, SINEW_BAD_FILE,
                "%.500s holds tensors, but not a whole policy that sinew knows; name its folder",
                location->path.text);
}

static Load begin_load(sinew_model *model, const char *folder, Json config,
                       const sinew_load_options *options)
{
    Import *import = model->architecture ? &model->weights.import : NULL;
    return (Load){.model = model,
                  .options = options,
                  .folder = import ? import->folder : folder,
                  .import = import,
                  .error = config.error};
}

Json open_config(const sinew_model *model, const Path *path, Error *error)
{
    if (!model->architecture)
        return json_open(path->text, error);

    Json config = imported_document(&model->weights.import, "config.json", error);
    config.file = config.value ? config.file : model->weights.import.path;
    return config;
}

bool read_policy(sinew_model *model, const char *folder, Json config,
                 const sinew_load_options *options)
{
    Load load = begin_load(model, folder, config, options);
    if (read_settings(&load, config) && take_levers(&load) && open_weights(&load, config))
        model->graph = graph_create(&model->weights.set, load.error);

    bool is_built = model->graph && build_policy(&load);
    close_steps(&load.files);
    return is_built;
}

void read_policy_tokenizer(sinew_model *model, const char *folder, Json config,
                           const sinew_load_options *options)
{
    Load load = begin_load(model, folder, config, options);
    if (read_settings(&load, config) && !model->architecture->reads_text)
        error_set(load.error, SINEW_BAD_INPUT, "this policy reads no text, so it has no tokenizer");

    Path path;
    if (!failed(load.error))
        json_close(take_tokenizer(&load, &path));
    close_steps(&load.files);
}
