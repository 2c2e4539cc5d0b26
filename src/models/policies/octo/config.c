#include "models/policies/octo/config.h"

#include <string.h>

#include "base/strings.h"
#include "models/policies/octo/modules.h"

enum {
    MAX_TASK_LENGTH = 512,
    MAX_READOUTS = 1024,
    DEFAULT_TASK_LENGTH = 64
};

/* ---- The task ---- */

static T5Config read_t5(Json config)
{
    Json type = json_field(config, "model_type");
    if (!reads_as(type, "t5"))
        json_refuse(type, SINEW_UNSUPPORTED, "sinew's Octo reads its task only through T5");

    Json buckets = json_field(config, "relative_attention_num_buckets");
    T5Config c = {.vocabulary = json_size(json_field(config, "vocab_size"), 32128),
                  .width = json_size(json_field(config, "d_model"), 512),
                  .hidden = json_size(json_field(config, "d_ff"), 2048),
                  .layers = read_layer_count(json_field(config, "num_layers"), 6),
                  .heads = json_size(json_field(config, "num_heads"), 8),
                  .head_size = read_head_size(json_field(config, "d_kv"), 64),
                  .buckets = json_size(buckets, 32),
                  .max_distance =
                      json_size(json_field(config, "relative_attention_max_distance"), 128),
                  .epsilon = read_positive(json_field(config, "layer_norm_epsilon"), 1e-6f)};
    if (c.buckets < 4 || c.buckets / 4 >= c.max_distance)
        json_refuse(buckets, SINEW_BAD_FILE,
                    "it must be at least 4, and under 4 times relative_attention_max_distance");

    Json kind = json_field(config, "feed_forward_proj");
    const char *name = json_text(kind, "relu");
    c.is_gated = strcmp(name, "gated-gelu") == 0;
    if (!c.is_gated && strcmp(name, "relu") != 0)
        json_refuse(kind, SINEW_UNSUPPORTED, "it must be relu or gated-gelu");
    c.activation =
        read_activation(json_field(config, "dense_act_fn"), c.is_gated ? MAP_GELU_TANH : MAP_RELU);
    return c;
}

/* Returns the length to which a task is padded. */
static size_t plan_tokenizer(const PolicySource *source, TokenizerPlan *plan)
{
    static const char *const options[] = {"tokenizer_name", "tokenizer_kwargs", "encode_with_model",
                                          NULL};
    static const char *const call_options[] = {
        "max_length", "padding", "truncation", "return_tensors", "add_special_tokens", NULL};
    Json spec = json_required(source->config, "text_processor");
    if (!is_module(spec, "HFTokenizer"))
        refuse_module(spec, "HFTokenizer");

    Json given = module_options(spec, options);
    require_flag(json_field(given, "encode_with_model"), false, OTHER_CHOICE);
    const char *name = json_text(json_required(given, "tokenizer_name"), "");
    plan->name = keep_text(source, name);

    Json call = json_field(given, "tokenizer_kwargs");
    require_options(call, call_options);
    size_t length = DEFAULT_TASK_LENGTH;
    if (call.value) {
        length = read_count(json_required(call, "max_length"), 1, MAX_TASK_LENGTH);
        require_text(json_required(call, "padding"), "max_length",
                     "Octo's positions need \"max_length\"");
    }

    bool truncates = json_flag(json_field(call, "truncation"), !call.value);
    plan->encoding = (EncodeOptions){.add_special_tokens =
                                         json_flag(json_field(call, "add_special_tokens"), true),
                                     .max_tokens = truncates ? length : 0};
    return length;
}

static void refuse_other_training(Json finetune)
{
    const char *only_text = "sinew takes a task as text, not as a picture";
    Json modality = json_field(finetune, "modality");
    if (reads_as(modality, "image_conditioned"))
        json_refuse(modality, SINEW_UNSUPPORTED, only_text);

    Json episodes = json_field(finetune, "traj_transform_kwargs");
    Json share = json_field(json_field(episodes, "task_augment_kwargs"), "keep_image_prob");
    if (json_field(episodes, "goal_relabeling_strategy").value && json_number(share, 0) >= 1)
        json_refuse(share, SINEW_UNSUPPORTED, only_text);

    Json transforms = json_field(episodes, "post_chunk_transforms");
    if (json_length(transforms) > 0)
        json_refuse(transforms, SINEW_UNSUPPORTED, "sinew cannot tell what they do to actions");
}

static OctoTask read_task(const PolicySource *source, Json model, Json export, TokenizerPlan *plan)
{
    static const char *const options[] = {"encoder", "finetune_encoder", "proper_pad_mask", NULL};
    Json tokenizers = json_required(model, "task_tokenizers");
    JsonCursor cursor = json_fields(tokenizers);
    if (!json_next(&cursor) || cursor.next)
        json_refuse(tokenizers, SINEW_UNSUPPORTED, "sinew needs one, which is a LanguageTokenizer");
    if (!is_module(cursor.field, "LanguageTokenizer"))
        refuse_module(cursor.field, "LanguageTokenizer");
    module_options(cursor.field, options);

    refuse_other_training(json_field(export, "finetune"));

    Json encoder = json_required(export, "text_encoder");
    OctoTask task = {.name = keep_text(source, cursor.field.key),
                     .is_repeated = json_flag(json_field(model, "repeat_task_tokens"), false)};
    task.encoder = read_t5(encoder);
    task.length = plan_tokenizer(source, plan);
    task.padding_id = (int32_t)json_integer(json_field(encoder, "pad_token_id"), 0, 0,
                                            (int64_t)task.encoder.vocabulary - 1);
    return task;
}

/* ---- The head ---- */

static void read_diffusion(const PolicySource *source, Json given, DiffusionHeadConfig *c)
{
    c->time_width = json_size(json_field(given, "time_dim"), 32);
    c->blocks = read_layer_count(json_field(given, "num_blocks"), 3);
    c->hidden = json_size(json_field(given, "hidden_dim"), 256);
    c->has_norms = json_flag(json_field(given, "use_layer_norm"), true);
    c->steps = read_count(json_field(given, "diffusion_steps"), 20, MAX_SOLVER_STEPS);
    if (source->solver_steps > 0 && source->solver_steps != c->steps)
        error_set(given.error, SINEW_BAD_INPUT,
                  "--steps (solver_steps) is %zu, but Octo can only take the %zu of its training",
                  source->solver_steps, c->steps);
}

static void read_readouts(const PolicySource *source, Json model, Json key, OctoHead *head)
{
    static const char prefix[] = "readout_";
    const char *group = json_text(key, "");
    if (!starts_with(group, prefix)) {
        json_refuse(key, SINEW_UNSUPPORTED, "sinew needs a head that reads one of the readouts");
        return;
    }

    const char *name = group + strlen(prefix);
    Json count = json_required(json_required(model, "readouts"), name);
    head->readout_name = keep_text(source, name);
    head->readouts = read_count(count, 1, MAX_READOUTS);
}

static OctoHead read_head(const PolicySource *source, Json model)
{
    static const char *const options[] = {
        "readout_key", "use_map", "action_horizon", "pred_horizon", "action_dim", "max_action",
        "time_dim", "num_blocks", "hidden_dim", "use_layer_norm", "diffusion_steps",
        /* Only for training. */
        "loss_type", "dropout_rate", "n_diffusion_samples", NULL};
    Json spec = json_required(json_required(model, "heads"), "action");
    bool usually_attends = is_module(spec, "L1ActionHead") || is_module(spec, "MSEActionHead");
    OctoHead head = {.diffuses = is_module(spec, "DiffusionActionHead")};
    if (!head.diffuses && !usually_attends && !is_module(spec, "ContinuousActionHead"))
        refuse_module(spec,
                      "DiffusionActionHead, L1ActionHead, MSEActionHead and ContinuousActionHead");

    Json given = module_options(spec, options);
    Json rows =
        json_field(given, json_has(given, "pred_horizon") ? "pred_horizon" : "action_horizon");
    head.pools_by_attention = json_flag(json_field(given, "use_map"), usually_attends);
    head.chunk.rows = read_count(rows, 1, MAX_CHUNK_SIZE);
    head.chunk.width = json_size(json_field(given, "action_dim"), 7);
    head.chunk.limit = read_positive(json_field(given, "max_action"), 5);
    read_readouts(source, model, json_required(given, "readout_key"), &head);
    if (head.diffuses)
        read_diffusion(source, given, &head.chunk);
    return head;
}

/* ---- The whole ---- */

static BlockTransformerConfig read_transformer(Json given, size_t width)
{
    static const char *const options[] = {"num_layers",
                                          "mlp_dim",
                                          "num_attention_heads",
                                          "add_position_embedding",
                                          "dropout_rate",
                                          "attention_dropout_rate",
                                          NULL};
    require_options(given, options);
    require_flag(json_field(given, "add_position_embedding"), false, OTHER_CHOICE);

    Json heads = json_required(given, "num_attention_heads");
    BlockTransformerConfig c = {.layers =
                                    read_count(json_required(given, "num_layers"), 1, MAX_LAYERS),
                                .heads = json_size(heads, 1),
                                .hidden = json_size(json_required(given, "mlp_dim"), 1)};
    if (width % c.heads != 0)
        json_refuse(heads, SINEW_BAD_FILE, "it must divide token_embedding_size");
    return c;
}

OctoConfig read_octo_config(const PolicySource *source, Features *features,
                            TokenizerPlan *tokenizer)
{
    static const char *const options[] = {"observation_tokenizers",
                                          "task_tokenizers",
                                          "heads",
                                          "readouts",
                                          "transformer_kwargs",
                                          "token_embedding_size",
                                          "max_horizon",
                                          "repeat_task_tokens",
                                          "use_correct_attention",
                                          NULL};
    Json model = json_field(source->config, "model");
    Json export = json_field(source->config, "export");
    if (!export.value)
        error_set(model.error, SINEW_UNSUPPORTED,
                  "%.400s is a checkpoint of Octo in JAX's format; turn it into one for sinew with "
                  "`python tools/export_octo.py CHECKPOINT OUTPUT`",
                  source->folder);
    require_options(model, options);

    Json width = json_required(model, "token_embedding_size");
    OctoConfig c = {.width = json_size(width, 1)};
    c.max_ticks = json_size(json_required(model, "max_horizon"), 1);
    c.has_early_masks = !json_flag(json_field(model, "use_correct_attention"), false);
    c.transformer = read_transformer(json_required(model, "transformer_kwargs"), c.width);
    c.inputs = read_octo_inputs(source, features);
    c.task = read_task(source, model, export, tokenizer);
    c.head = read_head(source, model);

    JsonCursor readouts = json_fields(json_field(model, "readouts"));
    if (c.has_early_masks && json_next(&readouts) && readouts.next)
        json_refuse(json_field(model, "readouts"), SINEW_UNSUPPORTED,
                    "without use_correct_attention, sinew takes only one group of them");
    if (c.head.pools_by_attention && c.width % OCTO_POOL_HEADS != 0)
        json_refuse(width, SINEW_BAD_FILE, "use_map needs a multiple of 8");

    features->chunk_size = features->action_steps = c.head.chunk.rows;
    features->observation_steps =
        read_count(json_required(export, "window_size"), 1, smaller(c.max_ticks, MAX_TICKS));
    return c;
}
