/* From a LeRobot folder to a policy's graph. */
#include <string.h>

#include "api/model.h"
#include "text/auto.h"

typedef struct {
    sinew_model *model;
    const sinew_load_options *options;
    const char *folder;
    Error *error;
} Load;

static bool open_weights(const Load *load, Json config)
{
    const char *folder = load->folder;
    if (json_flag(json_field(config, "use_peft"), false) || has_file(folder, "adapter_config.json"))
        return fail(load->error, SINEW_UNSUPPORTED,
                    "%s is a PEFT adapter (use_peft); merge it into its base policy first", folder);
    if (!has_file(folder, "model.safetensors") &&
        is_folder(path_format("%s/pytorch_model_fsdp_0", folder).text))
        return fail(load->error, SINEW_UNSUPPORTED,
                    "%s has only sharded weights; join them with lerobot-convert-dcp", folder);

    Path path = path_format("%s/model.safetensors", folder);
    return safetensors_open(&load->model->file, path.text, load->error);
}

static Json open_tokenizer(const Load *load, const char *path)
{
    sinew_model *model = load->model;
    Json settings = tokenizer_settings(path, model->processors.tokenizer_name, load->error);
    model->tokenizer = tokenizer_open_auto(path, settings);
    if (!settings.value)
        add_warning(model, load->error,
                    "%s has no tokenizer_config.json beside it, which can change a task's tokens",
                    path);

    const char *side = json_text(json_field(settings, "truncation_side"), "right");
    model->processors.encoding.truncate_left = strcmp(side, "left") == 0;
    return settings;
}

static bool build_policy(const Load *load, Json config)
{
    sinew_model *model = load->model;
    Path tokenizer_path = {""};
    PolicySource source = {.weights = root_scope(model->graph),
                           .config = config,
                           .features = &model->features,
                           .folder = load->folder,
                           .backbone = load->options->backbone,
                           .solver_steps = load->options->solver_steps,
                           .tokenizer_path = tokenizer_path.text};

    if (model->architecture->reads_text &&
        find_tokenizer(model, source.folder, load->options, &tokenizer_path, load->error))
        source.tokenizer_settings = open_tokenizer(load, tokenizer_path.text);
    source.tokenizer = model->tokenizer;

    if (!failed(load->error))
        model->traits = model->architecture->build(model->policy, &source);
    json_close(source.tokenizer_settings);
    if (source.solver_steps > 0 && model->traits.steps.trained == 0)
        error_set(load->error, SINEW_BAD_INPUT,
                  "--steps (solver_steps) is for flow policies, but %s has no solver",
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

static bool read_settings(const Load *load, Json config)
{
    sinew_model *model = load->model;
    if (config.value && !json_field(config, "type").value)
        return fail(load->error, SINEW_UNSUPPORTED,
                    "%s names no policy type and no model_type, so it is neither LeRobot's nor "
                    "transformers'",
                    config.file);

    model->architecture = find_architecture(json_field(config, "type"));
    return model->architecture && read_policy_config(model, config);
}

bool read_policy(sinew_model *model, const char *folder, Json config,
                 const sinew_load_options *options)
{
    Load load = {model, options, folder, config.error};
    if (!read_settings(&load, config) || !take_levers(&load) || !open_weights(&load, config) ||
        !read_processors(&model->processors, folder, &model->features, config, &model->region))
        return false;

    model->policy = region_allocate(&model->region, 1, model->architecture->size, load.error);
    model->graph = graph_create(&model->file.set, load.error);
    return model->policy && model->graph && build_policy(&load, config);
}

Tokenizer *open_policy_tokenizer(const char *folder, Json config, const sinew_load_options *options)
{
    sinew_model model = {0};
    Load load = {&model, options, folder, config.error};
    if (read_settings(&load, config) && !model.architecture->reads_text)
        error_set(load.error, SINEW_BAD_INPUT, "this policy reads no text, so it has no tokenizer");

    Path path;
    if (!failed(load.error) &&
        read_processors(&model.processors, folder, &model.features, config, &model.region) &&
        find_tokenizer(&model, folder, options, &path, load.error))
        json_close(open_tokenizer(&load, path.text));
    region_free(&model.region);
    return model.tokenizer;
}
