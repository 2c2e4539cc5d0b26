#include "models/policies/groot_n15/config.h"
#include "models/policies/groot/cameras.h"

#include <string.h>

#include "format/published.h"
#include "models/backbones/eagle_config.h"
#include "models/import/vla_cpp_lerobot.h"
#include "models/policies/groot/embodiments.h"
#include "models/policies/groot/gguf.h"
#include "models/policies/groot/scaling.h"
#include "models/policies/groot/versions.h"
#include "models/shared/action_head_config.h"

const char *const GROOT_N15_OPTIONS[] = {
    "base_model_path", "tokenizer_assets_repo",
    /* These are repeated in the preprocessor, or never read. */
    "max_state_dim", "max_action_dim", "embodiment_tag", "image_size", "lora_rank", "lora_alpha",
    "lora_dropout", "lora_full_model",
    /* Only for training, or for PyTorch itself. */
    "tune_llm", "tune_visual", "tune_projector", "tune_diffusion_model", "warmup_ratio", "use_bf16",
    "video_backend", "balance_dataset_weights", "balance_trajectory_weights", "dataset_paths",
    "output_dir", "save_steps", "max_steps", "batch_size", "dataloader_num_workers", "report_to",
    "resume", NULL};

const char *const GROOT_N15_PRE_STEPS[] = {GROOT_N15_PACK_STEP, GROOT_N15_ENCODE_STEP,
                                           GROOT_N15_COLLATE_STEP, NULL};
const char *const GROOT_N15_POST_STEPS[] = {GROOT_N15_UNPACK_STEP, NULL};

/* Nearly every fine-tune has this base, so it should not need that repository to run. */
static const char PUBLISHED_BASE[] =
    "{\"backbone_cfg\": {\"select_layer\": 12, \"project_to_dim\": null},"
    " \"action_head_cfg\": {\"max_state_dim\": 64, \"action_dim\": 32, \"action_horizon\": 16,"
    "   \"num_inference_timesteps\": 4,"
    "   \"vl_self_attention_cfg\": {\"num_layers\": 4, \"num_attention_heads\": 32,"
    "     \"attention_head_dim\": 64, \"positional_embeddings\": null},"
    "   \"diffusion_model_cfg\": {\"num_layers\": 16, \"num_attention_heads\": 32,"
    "     \"attention_head_dim\": 48, \"positional_embeddings\": null, \"output_dim\": 1024,"
    "     \"interleave_self_attention\": true}}}";

/* LeRobot's, of which NVIDIA's code has the first four. */
static const char USUAL_EMBODIMENTS[] =
    "{\"new_embodiment\": 31, \"oxe_droid\": 17, \"agibot_genie1\": 26, \"gr1\": 24,"
    " \"so100\": 2, \"unitree_g1\": 3}";

static Json usual_embodiments(Error *error)
{
    return json_parse(USUAL_EMBODIMENTS, strlen(USUAL_EMBODIMENTS), "GR00T N1.5", error);
}

/* From NVIDIA's config.json, which for LeRobot is the base's. */
static GrootN15Config read_model(const PolicySource *source, Json root)
{
    Json head = json_required(root, "action_head_cfg");
    GrootN15Config c = {.head = read_groot_n15_head(head)};
    c.steps = read_solver_steps(source, json_required(head, "num_inference_timesteps"), 1);
    c.head.steps = c.steps.taken;

    Json backbone = json_required(root, "backbone_cfg");
    c.text_layers = read_count(json_required(backbone, "select_layer"), 1, MAX_LAYERS);
    Json assets = json_field(backbone, "tokenizer_assets_repo");
    c.backbone_name = keep_text(source, json_text(assets, GROOT_N15_BACKBONE));
    c.processor_name = c.backbone_name;

    /* Only a null means no projection. */
    Json width = json_field(backbone, "project_to_dim");
    if (width.value || !json_has(backbone, width.key))
        c.feature_width = json_size(width, 1536);

    require_flag(json_field(backbone, "reproject_vision"), false,
                 "upstream has not implemented it");
    return c;
}

static GrootN15Config read_base(const PolicySource *source)
{
    Error *error = source->config.error;
    Path path;
    Json root = imported_document(source->import, GROOT_BASE_DOCUMENT, error);
    if (!root.value)
        root = find_groot_base(source, GROOT_N15_BASE, &path)
                   ? json_open(path.text, error)
                   : json_parse(PUBLISHED_BASE, strlen(PUBLISHED_BASE), GROOT_N15_BASE, error);
    GrootN15Config c = read_model(source, root);
    json_close(root);
    return c;
}

/* When LeRobot loads a step it turns normalize_min_max on, so only the statistics decide. */
static Bounds read_bounds(const PolicySource *source, const ProcessorStep *step, const char *key)
{
    Bounds bounds = read_step_bounds(source, step, key, "min", "max");
    if (bounds.size == 0 && json_flag(json_field(step->config, "normalize_min_max"), true))
        error_set(step->config.error, SINEW_BAD_FILE,
                  "%s: missing statistics: the step %s has no min and max of %s", step->config.file,
                  step->name, key);
    return bounds;
}

static void read_packing(GrootN15Config *c, const PolicySource *source, Json step)
{
    require_text(json_field(step, "language_key"), "task",
                 "sinew gives the instruction as the task");

    Json width = json_field(step, "max_state_dim");
    if (json_size(width, 64) != c->head.state_width)
        json_refuse(width, SINEW_BAD_FILE, "it must equal the base's max_state_dim");

    c->task_style.is_formal = json_flag(json_field(step, "formalize_language"), false);
    c->task_style.is_listed = true;

    Json usual = usual_embodiments(step.error);
    Json saved = json_field(step, "embodiment_mapping");
    const char *tag = json_text(json_field(step, "embodiment_tag"), "new_embodiment");
    c->head.embodiment =
        find_embodiment(source, saved.value ? saved : usual, tag, c->head.embodiments);
    json_close(usual);
}

static void read_steps(GrootN15Config *c, const PolicySource *source, Features *features)
{
    ProcessorStep pack = required_step(source, GROOT_N15_PACK_STEP);
    ProcessorStep encode = required_step(source, GROOT_N15_ENCODE_STEP);
    ProcessorStep unpack = required_step(source, GROOT_N15_UNPACK_STEP);
    required_step(source, GROOT_N15_COLLATE_STEP);
    require_step_order(source, "rename_observations_processor", GROOT_N15_PACK_STEP);
    require_step_order(source, "normalizer_processor", GROOT_N15_PACK_STEP);
    require_step_order(source, GROOT_N15_PACK_STEP, GROOT_N15_ENCODE_STEP);
    require_step_order(source, GROOT_N15_ENCODE_STEP, GROOT_N15_COLLATE_STEP);
    require_step_order(source, GROOT_N15_UNPACK_STEP, "unnormalizer_processor");
    require_step_order(source, GROOT_N15_UNPACK_STEP, "absolute_actions_processor");
    read_packing(c, source, pack.config);

    /* LeRobot does not save the step's repository, but made the step with the config's. */
    Json assets = json_field(encode.config, "tokenizer_assets_repo");
    assets = assets.value ? assets : json_field(source->config, assets.key);
    c->processor_name = keep_text(source, json_text(assets, c->backbone_name));

    c->robot.state = read_bounds(source, &pack, "observation.state");
    c->robot.action = read_bounds(source, &unpack, "action");
    c->robot.action_scale = c->robot.action;
    if (c->robot.state.size > 0)
        features->state_size = c->robot.state.size;
    if (c->robot.action.size > 0 && c->robot.action.size < features->action_size)
        error_set(pack.config.error, SINEW_BAD_FILE,
                  "%s: the action has %zu values, but its statistics have %zu",
                  unpack.state->source, features->action_size, c->robot.action.size);
}

static GrootN15Config read_lerobots(const PolicySource *source, Features *features)
{
    Error *error = source->config.error;
    GrootN15Config c = read_base(source);
    vla_cpp_settle_cameras(source, features);
    sort_groot_cameras(source, features);
    if (!failed(error))
        read_steps(&c, source, features);

    if (source->statistics && !is_lone_gguf(source))
        error_set(error, SINEW_BAD_INPUT,
                  "--statistics chooses among several sets, but %s has only one", source->folder);
    if (features->action_steps < c.head.horizon)
        add_warning(source->warnings, error,
                    "n_action_steps is %zu of a chunk's %zu rows: sinew acts on the first, where "
                    "LeRobot's select_action keeps the last",
                    features->action_steps, c.head.horizon);
    return c;
}

static GrootN15Config read_nvidias(const PolicySource *source, Features *features)
{
    Error *error = source->config.error;
    GrootN15Config c = read_model(source, source->config);
    c.is_nvidias = true;
    features->action_steps = c.head.horizon;

    Json all = open_document(source, GROOT_N15_METADATA_FILE, true);
    Json metadata = choose_embodiment(source, all);
    Json usual = usual_embodiments(error);
    if (!failed(error)) {
        Json index = json_field(usual, metadata.key);
        if (!index.value)
            error_set(error, SINEW_UNSUPPORTED,
                      "%s: nothing says which weights the embodiment %.100s has", all.file,
                      metadata.key);
        c.head.embodiment = (size_t)json_integer(index, 0, 0, (int64_t)c.head.embodiments - 1);
        c.robot = read_groot_metadata(source, metadata, features);
    }
    json_close(usual);
    json_close(all);
    return c;
}

GrootN15Config read_groot_n15_config(const PolicySource *source, Features *features)
{
    bool is_lerobots = json_field(source->config, "type").value != NULL;
    GrootN15Config c =
        is_lerobots ? read_lerobots(source, features) : read_nvidias(source, features);

    /* The chunk is the head's, whatever LeRobot's chunk_size says. */
    features->chunk_size = c.head.horizon;
    features->action_steps = smaller(features->action_steps, c.head.horizon);

    size_t state_width = features->state_size * (c.robot.angle_groups.count ? 2 : 1);
    if (state_width == 0 || state_width > c.head.state_width ||
        features->action_size > c.head.action_width)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: the state takes %zu values and the action %zu, but the model has room for "
                  "1 to %zu and %zu",
                  source->folder, state_width, features->action_size, c.head.state_width,
                  c.head.action_width);
    return c;
}
