/* The settings of Gemma 4's tower and image processor. */
#include "models/languages/gemma4/config.h"
#include "models/languages/gemma4/tower.h"
#include "models/languages/gguf.h"
#include "models/languages/llama/config.h"

enum {
    MOST_PATCH_SIZE = 256,
    MOST_POOL_SIZE = 8
};

/* transformers' defaults. An mmproj does not record RoPE's base, the budget or the filter. */
static const Gemma4Tower USUAL = {
    .block = {.width = 768, .hidden = 3072, .heads = 12, .key_heads = 12, .head_size = 64},
    .patch_size = 16,
    .pool_size = 3,
    .rope_base = 100,
    .budget = 280,
    .filter = FILTER_BICUBIC,
    .scaling = {1.0 / 255, {0, 0, 0}, {1, 1, 1}}};

static size_t read_patch_size(Json size)
{
    return read_count(size, USUAL.patch_size, MOST_PATCH_SIZE);
}

static size_t read_pool_size(Json size)
{
    return read_count(size, USUAL.pool_size, MOST_POOL_SIZE);
}

static void read_processor(Json settings, Gemma4Tower *c)
{
    Json patch = json_field(settings, "patch_size");
    if (read_patch_size(patch) != c->patch_size)
        json_refuse(patch, SINEW_BAD_FILE, "the tower has another");

    Json pool = json_field(settings, "pooling_kernel_size");
    if (read_pool_size(pool) != c->pool_size)
        json_refuse(pool, SINEW_BAD_FILE, "the tower has another");

    require_flag(json_field(settings, "do_resize"), true,
                 "sinew always resizes Gemma 4's pictures");

    Json budget = json_field(settings, "max_soft_tokens");
    c->budget =
        (size_t)json_integer(budget, (int64_t)c->budget, GEMMA4_LEAST_BUDGET, GEMMA4_MOST_BUDGET);

    c->filter =
        (Filter)json_integer(json_field(settings, "resample"), c->filter, 0, FILTER_COUNT - 1);

    /* Unlike most, this processor normalises only when it is told to. */
    PixelScaling given = read_pixel_scaling(settings, c->scaling);
    if (json_flag(json_field(settings, "do_normalize"), false))
        c->scaling = given;
    c->scaling.rescale = given.rescale;
}

Gemma4Tower read_gemma4_tower(const LanguageSource *source)
{
    Json vision = json_field(source->config, "vision_config");
    Gemma4Tower c = USUAL;
    c.block = read_gemma4_block(vision, USUAL.block);
    c.layers = read_layer_count(json_field(vision, "num_hidden_layers"), 16);
    c.patch_size = read_patch_size(json_field(vision, "patch_size"));
    c.pool_size = read_pool_size(json_field(vision, "pooling_kernel_size"));
    c.table_rows = json_size(json_field(vision, "position_embedding_size"), 10240);
    c.rope_base = read_axial_rope_base(vision, USUAL.rope_base);
    c.clips = json_flag(json_field(vision, "use_clipped_linears"), false);
    c.standardises = json_flag(json_field(vision, "standardize"), false);

    ProcessorFiles files;
    open_processor_files(&files, source->folder, vision.error);
    read_processor(files.settings, &c);
    close_processor_files(&files);
    return c;
}

static const Renaming NAMES[] = {
    {"model.embed_vision.embedding_projection", "mm.input_projection"},
    {"model.vision_tower", "v"},
    {"patch_embedder.input_proj", "patch_embd"},
    {"patch_embedder.position_embedding_table", "position_embd.weight"},
    {"encoder.layers", "blk"},
    {"input_layernorm", "ln1"},
    {"post_attention_layernorm", "attn_post_norm"},
    {"pre_feedforward_layernorm", "ln2"},
    {"post_feedforward_layernorm", "ffn_post_norm"},
    {"o_proj.", "out."},
    {"self_attn.", "attn_"},
    {"mlp.", "ffn_"},
    {"_proj.", "."},
    {".linear.", "."}};

static const char *const KEYS[] = {"projector.scale_factor", NULL};

/* What no key tells follows from the tensors. */
Gemma4Tower read_gemma4_mmproj(const LanguageSource *source)
{
    GgufKeys keys = tower_keys(source);
    refuse_unknown_tower_keys(keys, KEYS);

    Gemma4Tower c = USUAL;
    c.block = GEMMA4_BLOCK;
    c.block.width = json_size(gguf_required(keys, "embedding_length"), 1);
    c.block.hidden = json_size(gguf_required(keys, "feed_forward_length"), 1);
    c.block.heads = json_size(gguf_required(keys, "attention.head_count"), 1);
    c.block.epsilon = read_unsigned(gguf_required(keys, "attention.layer_norm_epsilon"), 0);
    if (json_flag(json_field(source->mmproj, "clip.use_silu"), false))
        c.block.activation = MAP_SILU;
    c.layers = read_layer_count(gguf_required(keys, "block_count"), 1);
    c.patch_size = read_patch_size(gguf_key(keys, "patch_size"));
    c.pool_size = read_pool_size(gguf_key(keys, "projector.scale_factor"));
    c.scaling = read_mmproj_scaling(keys);

    Scope s = source->weights;
    rename_parameters(s.graph, NULL, 0);
    c.block.head_size = larger(parameter_shape(s, "v.blk.0.attn_q_norm.weight").sides[0], 1);
    c.block.key_heads = parameter_shape(s, "v.blk.0.attn_k.weight").sides[0] / c.block.head_size;
    c.table_rows = parameter_shape(s, "v.position_embd.weight").sides[1];
    c.clips = has_parameter(s, "v.blk.0.attn_q.input_min");
    c.standardises = has_parameter(s, "v.std_bias");

    /* The audio encoder shares the file. */
    ignore_parameters(s, "a.");
    ignore_parameters(s, "mm.a.");
    rename_parameters(s.graph, NAMES, COUNT_OF(NAMES));
    return c;
}
