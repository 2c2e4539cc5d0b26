#include "models/shared/action_head_config.h"

#include <string.h>

#define NORM_EPSILON 1e-5f

enum {
    TIME_BUCKETS = 1000,
    MAX_COUNT = 1 << 16
};

/* ---- GR00T ---- */

static void read_mlp_kind(DitConfig *c, Json name)
{
    const char *text = json_text(name, "gelu-approximate");
    c->is_gated = strcmp(text, "geglu") == 0;
    c->activation = c->is_gated || strcmp(text, "gelu") == 0 ? MAP_GELU : MAP_GELU_TANH;
    if (c->activation == MAP_GELU_TANH && strcmp(text, "gelu-approximate") != 0)
        json_refuse(name, SINEW_UNSUPPORTED, "sinew has only gelu, gelu-approximate and geglu");
}

/* What the DiT and the features' self-attention have in common. */
static DitConfig read_blocks(Json config)
{
    DitConfig c = {.layers = read_layer_count(json_field(config, "num_layers"), 12),
                   .heads = json_size(json_field(config, "num_attention_heads"), 8),
                   .head_size = json_size(json_field(config, "attention_head_dim"), 64),
                   .attention_bias = json_flag(json_field(config, "attention_bias"), true),
                   .has_norm_weights = true,
                   .epsilon = NORM_EPSILON};
    read_mlp_kind(&c, json_field(config, "activation_fn"));

    const char *key = "positional_embeddings";
    if (!json_has(config, key) || reads_as(json_field(config, key), "sinusoidal"))
        c.positions = json_size(json_field(config, "max_num_positional_embeddings"), 512);
    return c;
}

static DitConfig read_refiner(Json config)
{
    DitConfig c = read_blocks(config);
    if (c.layers > 0 && c.positions > 0)
        error_set(config.error, SINEW_UNSUPPORTED,
                  "%s: %s has sinusoidal positional_embeddings, but sinew needs null there",
                  config.file, config.key);
    return c;
}

static DitConfig read_dit(Json config)
{
    DitConfig c = read_blocks(config);
    const char *norm = json_text(json_field(config, "norm_type"), "ada_norm");
    c.adapts_to_time = strcmp(norm, "ada_norm") == 0;
    c.has_norm_weights = json_flag(json_field(config, "norm_elementwise_affine"), false);
    c.epsilon = read_unsigned(json_field(config, "norm_eps"), NORM_EPSILON);
    c.interleaves = json_flag(json_field(config, "interleave_self_attention"), false);
    c.output_width = json_size(json_field(config, "output_dim"), 26);
    return c;
}

static ActionHeadConfig read_groot_head(Json config)
{
    bool adds_positions = json_flag(json_field(config, "add_pos_embed"), true);
    return (ActionHeadConfig){
        .norms_features = json_flag(json_field(config, "use_vlln"), true),
        .hidden = json_size(json_field(config, "hidden_size"), 1024),
        .positions = adds_positions ? json_size(json_field(config, "max_seq_len"), 1024) : 0,
        .time_buckets = json_size(json_field(config, "num_timestep_buckets"), TIME_BUCKETS),
        .embodiments = json_size(json_field(config, "max_num_embodiments"), 32)};
}

static void check_groot_head(const ActionHeadConfig *c, Json config)
{
    size_t width = json_size(json_field(config, "input_embedding_dim"), 1536);
    if (width != dit_width(&c->dit) || width % 2 != 0)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: input_embedding_dim is %zu, but it must be even, and equal the %zu "
                  "channels of diffusion_model_cfg's heads",
                  config.file, width, dit_width(&c->dit));

    if (c->positions > 0 && c->positions < c->horizon)
        json_refuse(json_field(config, "max_seq_len"), SINEW_BAD_FILE,
                    "it must be at least action_horizon");
    if (c->dit.positions > 0 && c->dit.positions < 1 + c->future_tokens + c->horizon)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: max_num_positional_embeddings is %zu, which the DiT's tokens outnumber",
                  config.file, c->dit.positions);
}

ActionHeadConfig read_groot_n15_head(Json head)
{
    ActionHeadConfig c = read_groot_head(head);
    if (c.norms_features)
        c.refiner = read_refiner(json_required(head, "vl_self_attention_cfg"));
    c.dit = read_dit(json_required(head, "diffusion_model_cfg"));

    c.state_width = json_size(json_required(head, "max_state_dim"), 1);
    c.action_width = json_size(json_required(head, "action_dim"), 1);
    c.horizon = read_count(json_required(head, "action_horizon"), 1, MAX_CHUNK_SIZE);
    Json future = json_field(head, "num_target_vision_tokens");
    c.future_tokens = (size_t)json_integer(future, 32, 0, MAX_COUNT);
    check_groot_head(&c, head);
    return c;
}

static DitConfig published_blocks(size_t layers, size_t heads, size_t head_size)
{
    return (DitConfig){.layers = layers,
                       .heads = heads,
                       .head_size = head_size,
                       .activation = MAP_GELU_TANH,
                       .attention_bias = true,
                       .epsilon = NORM_EPSILON};
}

static DitConfig published_dit(size_t layers, size_t heads, size_t head_size, size_t output_width)
{
    DitConfig c = published_blocks(layers, heads, head_size);
    c.adapts_to_time = true;
    c.interleaves = true;
    c.output_width = output_width;
    return c;
}

/* What N1.6 and N1.7 share. The fallbacks are the version's own. */
static ActionHeadConfig read_alternating_head(Json config, size_t width, size_t horizon)
{
    ActionHeadConfig c = read_groot_head(config);
    Json blocks = json_field(config, "diffusion_model_cfg");
    c.dit = blocks.value ? read_dit(blocks) : published_dit(32, 32, 48, 1024);
    if (json_flag(json_field(config, "use_alternate_vl_dit"), true))
        c.dit.text_spacing = json_size(json_field(config, "attend_text_every_n_blocks"), 2);
    if (c.dit.text_spacing > 0 && !c.dit.interleaves)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: use_alternate_vl_dit needs interleave_self_attention", config.file);

    c.state_width = json_size(json_field(config, "max_state_dim"), width);
    c.action_width = json_size(json_field(config, "max_action_dim"), width);
    c.horizon = read_count(json_field(config, "action_horizon"), horizon, MAX_CHUNK_SIZE);
    check_groot_head(&c, config);
    return c;
}

ActionHeadConfig read_groot_n16_head(Json config)
{
    return read_alternating_head(config, 29, 16);
}

ActionHeadConfig read_groot_n17_head(Json config)
{
    ActionHeadConfig c = read_alternating_head(config, 132, 40);
    Json refiner = json_field(config, "vl_self_attention_cfg");
    if (!json_has(config, refiner.key)) {
        c.refiner = published_blocks(4, 32, 64);
        c.refiner.has_norm_weights = true;
    } else if (read_layer_count(json_field(refiner, "num_layers"), 0) > 0) {
        c.refiner = read_refiner(refiner);
    }

    Json history = json_field(config, "state_history_length");
    if (json_size(history, 1) != 1)
        json_refuse(history, SINEW_UNSUPPORTED, "LeRobot gives the head only the latest state");
    return c;
}

/* ---- VLA-JEPA ---- */

/* LeRobot takes 0, like null, to mean the preset's. */
static size_t read_override(Json count, size_t preset)
{
    size_t value = (size_t)json_integer(count, 0, 0, MAX_COUNT);
    return value > 0 ? value : preset;
}

static DitConfig read_preset_dit(Json config, size_t output_width)
{
    static const struct {
        const char *name;
        size_t heads, head_size;
    } presets[] = {{"DiT-B", 12, 64}, {"DiT-L", 32, 48}, {"DiT-test", 2, 8}};

    Json type = json_field(config, "action_model_type");
    size_t found = 0;
    while (found < COUNT_OF(presets) && strcmp(json_text(type, "DiT-B"), presets[found].name) != 0)
        found++;
    if (found == COUNT_OF(presets)) {
        json_refuse(type, SINEW_BAD_FILE, "it must be DiT-B, DiT-L or DiT-test");
        found = 0;
    }

    size_t layers = read_layer_count(json_field(config, "action_num_layers"), 16);
    size_t heads = read_override(json_field(config, "action_num_heads"), presets[found].heads);
    Json head_size = json_field(config, "action_attention_head_dim");
    DitConfig c = published_dit(layers, heads, read_override(head_size, presets[found].head_size),
                                output_width);
    if (dit_width(&c) % 2 != 0)
        json_refuse(head_size, SINEW_BAD_FILE, "the action head's width must come out even");
    return c;
}

ActionHeadConfig read_vla_jepa_head(Json config, const Features *features)
{
    Json future = json_field(config, "num_embodied_action_tokens_per_instruction");
    size_t per_step = json_size(json_field(config, "num_action_tokens_per_timestep"), 8);
    ActionHeadConfig c = {
        .state_width = features->state_size,
        .horizon = features->chunk_size,
        .action_width = features->action_size,
        .hidden = json_size(json_field(config, "action_hidden_size"), 1024),
        .future_tokens = read_count(future, 32, MAX_COUNT),
        .positions = larger(1024, features->chunk_size + per_step + 4),
        .time_buckets = json_size(json_field(config, "action_num_timestep_buckets"), TIME_BUCKETS)};
    c.dit = read_preset_dit(config, c.hidden);
    return c;
}
