/* LeRobot's folders, which leave the model's sizes in NVIDIA's config.json. */
#include <string.h>
#include <strings.h>

#include "format/published.h"
#include "models/policies/groot/embodiments.h"
#include "models/policies/groot/groups.h"
#include "models/policies/groot/versions.h"
#include "models/policies/groot_n17/config.h"

enum {
    LIBERO_ACTION_SIZE = 7
};

const char *const GROOT_N17_OPTIONS[] = {
    "base_model_path", "action_decode_transform", "embodiment_tag", "num_inference_timesteps",
    "rtc_ramp_rate",
    /* The processor steps or the base's config say the same. */
    "max_state_dim", "max_action_dim", "use_relative_actions", "relative_exclude_joints",
    /* About training, or PyTorch's own execution. */
    "tune_llm", "tune_visual", "tune_projector", "tune_diffusion_model", "tune_vlln",
    "tune_top_llm_layers", "warmup_ratio", "use_flash_attention", "use_bf16", "model_params_fp32",
    /* Left over from N1.5, and never read. */
    "image_size", "tokenizer_assets_repo", "lora_rank", "lora_alpha", "lora_dropout",
    "lora_full_model", "video_backend", "balance_dataset_weights", "balance_trajectory_weights",
    "dataset_paths", "output_dir", "save_steps", "max_steps", "batch_size",
    "dataloader_num_workers", "report_to", "resume", NULL};

/* ---- The base ---- */

static void read_base(GrootN17Config *c, const PolicySource *source)
{
    Path path;
    Error *error = source->config.error;
    Json config = {.file = GROOT_N17_BASE, .key = "the config", .error = error};
    if (find_groot_base(source, GROOT_N17_BASE, &path))
        config = json_open(path.text, error);

    if (config.value && (json_field(config, "type").value || !is_groot_n17(source->folder, config)))
        error_set(error, SINEW_BAD_FILE,
                  "%s is not the config of a base GR00T N1.7, whose model_type is Gr00tN1d7",
                  config.file);
    read_n17_model(c, source, config);
    json_close(config);
}

/* ---- The steps ---- */

static void check_step_order(const PolicySource *source, const char *decoding)
{
    static const char *const earlier[] = {"rename_observations_processor", "normalizer_processor",
                                          "relative_actions_processor"};
    for (size_t i = 0; i < COUNT_OF(earlier); i++)
        require_step_order(source, earlier[i], GROOT_N17_PACK_STEP);
    require_step_order(source, GROOT_N17_PACK_STEP, GROOT_N17_ENCODE_STEP);
    require_step_order(source, decoding, "absolute_actions_processor");

    if (find_step(source, "unnormalizer_processor") ||
        (find_step(source, GROOT_N17_DECODE_STEP) && find_step(source, GROOT_N17_UNPACK_STEP)))
        error_set(source->config.error, SINEW_UNSUPPORTED,
                  "%s: the postprocessor has another step that unnormalises besides %s",
                  source->folder, decoding);
}

static void read_embodiment(GrootN17Config *c, const PolicySource *source, Json pack)
{
    const char *recorded = json_text(json_field(pack, "embodiment_tag"), "new_embodiment");
    Json usual = usual_n17_embodiments(pack.error);
    Json mapping = json_field(pack, "embodiment_mapping");
    mapping = mapping.value ? mapping : usual;

    c->head.embodiment = find_embodiment(source, mapping, recorded, c->head.embodiments);
    json_close(usual);
}

static Bounds read_flat_bounds(const PolicySource *source, const ProcessorStep *step,
                               const char *key)
{
    if (!json_flag(json_field(step->config, "normalize_min_max"), true))
        return (Bounds){0};

    Bounds bounds = read_step_bounds(source, step, key, "min", "max");
    if (bounds.size == 0)
        error_set(step->config.error, SINEW_BAD_FILE,
                  "%s: missing statistics: %s needs %s.min and %s.max", step->config.file,
                  step->name, key, key);
    return bounds;
}

/* For relative actions LeRobot cuts the state's statistics down to the action's groups, and scales
 * the other columns as if they ran from 0 to 1. */
static Bounds widened(const PolicySource *source, Bounds bounds, size_t size)
{
    if (bounds.size == 0 || bounds.size >= size)
        return bounds;

    float *ends = region_allocate(source->region, 2 * size, sizeof *ends, source->config.error);
    if (!ends)
        return bounds;

    Bounds wide = {ends, ends + size, size};
    for (size_t i = 0; i < size; i++) {
        wide.low[i] = i < bounds.size ? bounds.low[i] : 0;
        wide.high[i] = i < bounds.size ? bounds.high[i] : 1;
    }
    return wide;
}

static void read_inputs(GrootN17Config *c, const PolicySource *source, const ProcessorStep *pack)
{
    Json config = pack->config;
    Json horizon = json_field(config, "video_horizon");
    c->order = order_views(source, json_field(config, "video_modality_keys"),
                           (size_t)json_integer(horizon, 1, 0, MAX_CAMERAS));
    c->formalises_task = json_flag(json_field(config, "formalize_language"), true);
    c->state = read_flat_bounds(source, pack, "observation.state");
    c->clips_state = json_flag(json_field(config, "clip_outliers"), true);

    require_text(json_field(config, "language_key"), "task", "sinew has only the task to give");

    Json encode = required_step(source, GROOT_N17_ENCODE_STEP).config;
    c->processor =
        keep_text(source, json_text(json_field(encode, "model_name"), GROOT_N17_BACKBONE));
    c->view = read_view_steps(encode);
}

/* LeRobot sets this again from config.json as it loads, whatever the step saved. */
static bool asks_for_libero(Json config)
{
    Json transform = json_field(config, "action_decode_transform");
    bool is_saved = json_has(config, transform.key);
    const char *name = json_text(transform, is_saved ? "none" : "auto");
    if (strcasecmp(name, "auto") == 0)
        return reads_as(json_field(config, "embodiment_tag"), "libero_sim");

    bool is_libero = strcasecmp(name, "libero") == 0;
    if (!is_libero && name[0] && strcasecmp(name, "none") != 0)
        json_refuse(transform, SINEW_UNSUPPORTED, "it must be auto, libero or none");
    return is_libero;
}

static ActionDecoder read_flat_decoder(const PolicySource *source, const ProcessorStep *step,
                                       size_t width)
{
    ActionDecoder decoder = {.width = width, .gripper = width - 1};
    decoder.converts_gripper = asks_for_libero(source->config) && width >= LIBERO_ACTION_SIZE;
    decoder.clips = json_flag(json_field(step->config, "clip_normalized_action"), false);
    decoder.bounds = read_flat_bounds(source, step, "action");
    if (decoder.bounds.size > 0 && decoder.bounds.size < width)
        error_set(step->config.error, SINEW_BAD_FILE,
                  "%s: action.min has %zu values, but an action has %zu", step->state->source,
                  decoder.bounds.size, width);

    decoder.bounds.size = smaller(decoder.bounds.size, width);
    return decoder;
}

static ActionDecoder read_grouped_decoder(const PolicySource *source, Json config, Json pack,
                                          size_t width, Features *features)
{
    ActionGroups groups = {
        .actions = {json_required(config, "raw_stats"), json_required(config, "modality_config"),
                    .uses_percentiles = json_flag(json_field(config, "use_percentiles"), false)},
        .state = {json_field(pack, "raw_stats"), .modalities = json_field(pack, "modality_config")},
        .allows_relative = json_flag(json_field(config, "use_relative_action"), false),
        .converts_gripper = asks_for_libero(source->config),
        .rows = source->features->chunk_size};

    ActionDecoder decoder = read_action_groups(source, groups);
    name_groups(source, groups, features);
    if (decoder.width > width)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: the action's groups have %zu values, but an action has %zu", config.file,
                  decoder.width, width);
    if (decoder.relative_count > 0 && find_step(source, "absolute_actions_processor"))
        error_set(config.error, SINEW_UNSUPPORTED,
                  "%s: both relative groups and absolute_actions_processor would add the state",
                  config.file);
    return decoder;
}

static Bounds read_raw_range(const PolicySource *source, Json step, const char *modality)
{
    Groups groups = {json_field(step, "raw_stats"),
                     .modalities = json_field(step, "modality_config")};
    return read_group_range(source, groups, modality);
}

/* The packing step saves percentiles as its min and max, if those are what it scales by. */
static void read_grouped_ranges(GrootN17Config *c, const PolicySource *source, Json pack,
                                Json decode)
{
    Bounds state = read_raw_range(source, pack, "state");
    if (state.size == c->state_range.size)
        c->state_range = state;
    c->action_range = read_raw_range(source, decode, "action");
}

void read_lerobot_n17(GrootN17Config *c, const PolicySource *source, Features *features)
{
    bool is_grouped = find_step(source, GROOT_N17_DECODE_STEP) != NULL;
    ProcessorStep pack = required_step(source, GROOT_N17_PACK_STEP);
    ProcessorStep last =
        required_step(source, is_grouped ? GROOT_N17_DECODE_STEP : GROOT_N17_UNPACK_STEP);
    check_step_order(source, last.name);
    read_base(c, source);
    read_embodiment(c, source, pack.config);
    read_inputs(c, source, &pack);
    c->state_range = c->state;
    if (is_grouped)
        c->state = widened(source, c->state, features->state_size);

    /* Unlike LeRobot's other policies, this one returns only the rows that will be executed. */
    features->chunk_size = features->action_steps;
    limit_n17_chunk(c, json_field((is_grouped ? last : pack).config, "modality_config"),
                    json_text(json_field(source->config, "embodiment_tag"), ""), features);

    size_t kept = (size_t)json_integer(json_field(last.config, "env_action_dim"), 0, 0, INT32_MAX);
    size_t width = kept > 0 ? smaller(kept, features->action_size) : features->action_size;
    c->decoder = is_grouped
                     ? read_grouped_decoder(source, last.config, pack.config, width, features)
                     : read_flat_decoder(source, &last, width);
    c->action_range = c->decoder.bounds;
    if (is_grouped)
        read_grouped_ranges(c, source, pack.config, last.config);
    settle_n17_sizes(c, source, features);
}
