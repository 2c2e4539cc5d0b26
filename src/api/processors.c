#include "api/processors.h"

#include <string.h>

#include "base/strings.h"

typedef enum {
    STEP_BATCH = 1 << 0,
    STEP_DEVICE = 1 << 1,
    STEP_RENAME = 1 << 2,
    STEP_NEWLINE = 1 << 3,
    STEP_TOKENIZE = 1 << 4,
    STEP_RELATIVE = 1 << 5,
    STEP_NORMALISE = 1 << 6,
    STEP_UNNORMALISE = 1 << 7,
    STEP_ABSOLUTE = 1 << 8
} StepKind;

typedef struct {
    Processors *result;
    Features *features;
    const Architecture *architecture;
    const PolicySource *source;
    Region *region;
    unsigned seen;
    bool *relative_joints;
    StatisticsSets sets;
    Json config; /* of the step in hand */
    const TensorSet *state;
} Reader;

static void read_device(Reader *reader)
{
    Json type = json_field(reader->config, "float_dtype");
    const char *name = json_text(type, "float32");
    if (strcmp(name, "float32") != 0 && strcmp(name, "float") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "sinew keeps inputs and actions in float32");
}

static void read_rename(Reader *reader)
{
    const Features *features = reader->features;
    for (JsonCursor c = json_fields(json_field(reader->config, "rename_map")); json_next(&c);) {
        for (size_t camera = 0; camera < features->camera_count; camera++) {
            if (strcmp(json_text(c.field, ""), features->cameras[camera].name) != 0)
                continue;

            CameraSteps *steps = &reader->result->cameras[camera];
            steps->alias = region_format(reader->region, c.field.error, "%s", c.field.key);
            steps->was_trained_on = true;
        }
    }
}

static void read_newline(Reader *reader)
{
    reader->result->tokenizer.ends_with_newline = true;
}

/* Padding is masked, so neither its length nor its side changes a result. */
static void read_tokenize(Reader *reader)
{
    Json config = reader->config;
    require_text(json_field(config, "task_key"), "task", "sinew tokenizes the task");
    const char *name = json_text(json_field(config, "tokenizer_name"), "tokenizer");
    reader->result->tokenizer.name = region_format(reader->region, config.error, "%s", name);

    size_t length = (size_t)json_integer(json_field(config, "max_length"), 512, 1, 1 << 16);
    bool truncates = json_flag(json_field(config, "truncation"), true);
    reader->result->tokenizer.encoding =
        (EncodeOptions){.add_special_tokens = true, .max_tokens = truncates ? length : 0};
}

static bool is_excluded(Json exclusions, const char *joint)
{
    for (size_t i = 0; i < json_length(exclusions); i++) {
        const char *part = json_text(json_item(exclusions, i), "");
        if (part[0] && strcasestr(joint, part))
            return true;
    }
    return false;
}

static void read_relative(Reader *reader)
{
    Json config = reader->config;
    size_t joints = reader->features->action_size;
    bool *is_relative = region_allocate(reader->region, joints, sizeof(bool), config.error);
    for (size_t joint = 0; is_relative && joint < joints; joint++) {
        const char *name = json_text(json_item(json_field(config, "action_names"), joint), "");
        is_relative[joint] = !is_excluded(json_field(config, "exclude_joints"), name);
    }

    if (json_flag(json_field(config, "enabled"), false))
        reader->relative_joints = is_relative;
}

static void read_absolute(Reader *reader)
{
    Json enabled = json_field(reader->config, "enabled");
    if (!json_flag(enabled, false))
        return;

    reader->result->is_relative = reader->relative_joints;
    if (!reader->relative_joints)
        json_refuse(enabled, SINEW_BAD_FILE, "the preprocessor does not make actions relative");
    if (reader->features->state_size < reader->features->action_size)
        json_refuse(enabled, SINEW_BAD_FILE, "the state has fewer values than an action");
}

static void read_scalings(Reader *reader, Json modes, const char *module)
{
    ScalingSource source = {.modes = modes,
                            .config = reader->config,
                            .statistics = {reader->state, module, &reader->sets},
                            .warnings = reader->source->warnings,
                            .region = reader->region,
                            .is_padded = reader->architecture->pads_statistics};

    if (reader->seen & STEP_UNNORMALISE) {
        size_t size = reader->features->action_size;
        reader->result->action = read_scaling(&source, ACTION_KEY, "ACTION", size);
        reader->result->action_range = read_range(&source, ACTION_KEY, size);
    } else {
        read_normaliser(reader->result, reader->features, &source);
    }
}

static void read_normalise(Reader *reader)
{
    read_scalings(reader, json_required(reader->config, "norm_map"), "");
}

static void read_old_scalings(Reader *reader)
{
    Json config = reader->source->config;
    Json modes = json_required(config, "normalization_mapping");
    reader->config = (Json){.file = config.file, .key = config.key, .error = config.error};
    reader->state = reader->source->old_statistics;

    reader->seen |= STEP_NORMALISE;
    read_scalings(reader, modes, INPUT_MODULE);
    reader->seen |= STEP_UNNORMALISE;
    read_scalings(reader, modes, OUTPUT_MODULE);
}

typedef struct {
    const char *name;
    StepKind kind;
    unsigned cannot_follow; /* the steps that would change its meaning by coming first */
    void (*read)(Reader *reader);
} StepType;

static const StepType PRE_STEPS[] = {
    {"to_batch_processor", STEP_BATCH, 0, NULL},
    {"device_processor", STEP_DEVICE, 0, read_device},
    {"rename_observations_processor", STEP_RENAME, STEP_RENAME | STEP_NORMALISE, read_rename},
    {"smolvla_new_line_processor", STEP_NEWLINE, STEP_TOKENIZE, read_newline},
    {"pi0_new_line_processor", STEP_NEWLINE, STEP_TOKENIZE, read_newline},
    {"tokenizer_processor", STEP_TOKENIZE, STEP_TOKENIZE, read_tokenize},
    {"relative_actions_processor", STEP_RELATIVE, STEP_RELATIVE | STEP_NORMALISE, read_relative},
    {"delta_actions_processor", STEP_RELATIVE, STEP_RELATIVE | STEP_NORMALISE, read_relative},
    {"normalizer_processor", STEP_NORMALISE, STEP_NORMALISE, read_normalise},
    {0}};

static const StepType POST_STEPS[] = {
    {"device_processor", STEP_DEVICE, 0, read_device},
    {"unnormalizer_processor", STEP_UNNORMALISE, STEP_UNNORMALISE | STEP_ABSOLUTE, read_normalise},
    {"absolute_actions_processor", STEP_ABSOLUTE, STEP_ABSOLUTE, read_absolute},
    {0}};

static void read_step(Reader *reader, const ProcessorStep *step)
{
    const Architecture *architecture = reader->architecture;
    bool is_own = is_listed(
        step->is_after_policy ? architecture->post_steps : architecture->pre_steps, step->name);
    if (is_own && find_step(reader->source, step->name) == step)
        return;

    const StepType *type = step->is_after_policy ? POST_STEPS : PRE_STEPS;
    while (type->name && strcmp(type->name, step->name) != 0)
        type++;

    if (is_own || !type->name || (reader->seen & type->cannot_follow)) {
        error_set(step->config.error, SINEW_UNSUPPORTED, "%s: %s processor step \"%.200s\"",
                  step->config.file, is_own || type->name ? "repeated or misplaced" : "unknown",
                  step->name);
        return;
    }

    reader->seen |= type->kind;
    reader->config = step->config;
    reader->state = step->state;
    if (type->read)
        type->read(reader);
}

/* Without its step, normalised values would reach the arm as if they were in the robot's units. */
static void require_step(const Reader *reader, Json config, const char *type, StepKind kind)
{
    Json mode = json_field(json_field(config, "normalization_mapping"), type);
    if (!(reader->seen & kind) && strcmp(json_text(mode, "IDENTITY"), "IDENTITY") != 0)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: missing statistics: %s features use %s, but there is no %s step",
                  config.file, type, json_text(mode, ""),
                  kind == STEP_NORMALISE ? "normalizer_processor" : "unnormalizer_processor");
}

static void read_steps(Reader *reader)
{
    const PolicySource *source = reader->source;
    Error *error = source->config.error;
    for (size_t i = 0; i < source->step_count; i++)
        collect_sets(&reader->sets, source->steps[i].state, "", error);
    if (source->old_statistics)
        collect_sets(&reader->sets, source->old_statistics, OUTPUT_MODULE, error);
    if (!reader->architecture->normalises_itself &&
        !choose_set(&reader->sets, source->statistics, source->folder, error))
        return;

    for (size_t i = 0; i < source->step_count && !failed(error); i++)
        read_step(reader, &source->steps[i]);
    if (source->old_statistics)
        read_old_scalings(reader);
}

bool read_processors(Processors *processors, const Architecture *architecture,
                     const PolicySource *source, Features *features)
{
    Json config = source->config;
    Error *error = config.error;
    Region *region = source->region;
    processors->cameras =
        region_allocate(region, features->camera_count, sizeof(CameraSteps), error);
    if (!processors->cameras)
        return false;
    for (size_t camera = 0; camera < features->camera_count; camera++)
        fill_levels(&processors->cameras[camera].levels, &(Scaling){.kind = SCALING_IDENTITY});

    Reader reader = {.result = processors,
                     .features = features,
                     .architecture = architecture,
                     .source = source,
                     .region = region};
    read_steps(&reader);

    /* Only now, because the saved names show how the policy was trained. */
    if (source->rename)
        rename_cameras(processors, features, source->rename, region, error);
    drop_unused_placeholders(processors, features);

    if (!architecture->normalises_itself) {
        require_step(&reader, config, "VISUAL", STEP_NORMALISE);
        require_step(&reader, config, "STATE", STEP_NORMALISE);
        require_step(&reader, config, "ACTION", STEP_UNNORMALISE);
    }
    if (reader.relative_joints && !processors->is_relative)
        return fail(error, SINEW_BAD_FILE,
                    "%s: the preprocessor makes actions relative, but the postprocessor has no "
                    "enabled absolute_actions_processor",
                    source->folder);
    return !failed(error);
}

void postprocess(const Processors *processors, const Features *features, const float *state,
                 float *actions)
{
    for (size_t row = 0; row < features->needed_rows; row++, actions += features->action_size) {
        for (size_t joint = 0; joint < features->action_size; joint++) {
            actions[joint] = unnormalised(&processors->action, joint, actions[joint]);
            if (processors->is_relative && processors->is_relative[joint])
                actions[joint] += state[joint];
        }
    }
}
