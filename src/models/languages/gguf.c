#include "models/languages/gguf.h"

#include <string.h>

#include "base/strings.h"
#include "models/shared/decoders.h"

static const Renaming DECODER_NAMES[] = {{"model.embed_tokens", "token_embd"},
                                         {"model.norm", "output_norm"},
                                         {"lm_head", "output"},
                                         {"model.layers", "blk"},
                                         {"input_layernorm", "attn_norm"},
                                         {"post_attention_layernorm", "ffn_norm"},
                                         {"self_attn.o_proj", "attn_output"},
                                         {"self_attn.", "attn_"},
                                         {"mlp.", "ffn_"},
                                         {"_proj", ""}};

static const Renaming TOWER_NAMES[] = {{"mlp.fc1", "ffn_up"},
                                       {"mlp.fc2", "ffn_down"},
                                       {"embeddings.patch_embedding", "patch_embd"},
                                       {"embeddings.position_embedding", "position_embd"},
                                       {"post_layernorm", "post_ln"},
                                       {"encoder.layers", "blk"},
                                       {"layer_norm", "ln"},
                                       {"self_attn.", "attn_"},
                                       {"_proj", ""}};

/* Those that are honoured, or that change nothing. */
static const char *const DECODER_KEYS[] = {"block_count",
                                           "context_length",
                                           "embedding_length",
                                           "feed_forward_length",
                                           "vocab_size",
                                           "attention.head_count",
                                           "attention.head_count_kv",
                                           "attention.key_length",
                                           "attention.value_length",
                                           "attention.layer_norm_rms_epsilon",
                                           "attention.layer_norm_epsilon",
                                           "rope.dimension_count",
                                           "rope.freq_base",
                                           "rope.scale_linear",
                                           "rope.scaling.type",
                                           "rope.scaling.factor",
                                           "rope.scaling.original_context_length",
                                           "rope.scaling.finetuned",
                                           "tensor_data_layout",
                                           "use_parallel_residual",
                                           NULL};

static const char *const TOWER_KEYS[] = {"projector_type",
                                         "projection_dim",
                                         "image_size",
                                         "patch_size",
                                         "embedding_length",
                                         "feed_forward_length",
                                         "block_count",
                                         "attention.head_count",
                                         "attention.layer_norm_epsilon",
                                         "image_mean",
                                         "image_std",
                                         NULL};

static void refuse_unknown_keys(GgufKeys keys, bool is_common(const char *name, Json field),
                                const char *const *own)
{
    for (JsonCursor cursor = json_fields(keys.settings); json_next(&cursor);) {
        const char *name = gguf_short_name(keys, cursor.field.key);
        if (name && !is_listed(own, name) && !is_common(name, cursor.field))
            json_refuse(cursor.field, SINEW_UNSUPPORTED, "sinew does not have this option");
    }
}

static void use_names(const LanguageSource *source, const Renaming *own, size_t own_count,
                      const Renaming *common, size_t common_count)
{
    size_t count = own_count + common_count;
    Renaming *names = region_allocate(source->region, count, sizeof *names, source->config.error);
    for (size_t i = 0; names && i < count; i++)
        names[i] = i < own_count ? own[i] : common[i - own_count];
    rename_parameters(source->weights.graph, names, names ? count : 0);
}

/* ---- A decoder ---- */

GgufKeys decoder_keys(const LanguageSource *source)
{
    return (GgufKeys){source->config,
                      json_text(json_field(source->config, "general.architecture"), "")};
}

static bool is_decoder_key(const char *name, Json field)
{
    if (strcmp(name, "attention.causal") == 0)
        return json_flag(field, true);
    if (strcmp(name, "expert_count") == 0 || strcmp(name, "expert_used_count") == 0 ||
        strcmp(name, "pooling_type") == 0)
        return json_number(field, 0) == 0;
    return is_listed(DECODER_KEYS, name);
}

void refuse_unknown_decoder_keys(GgufKeys keys, const char *const *own)
{
    refuse_unknown_keys(keys, is_decoder_key, own);
}

void use_decoder_names(const LanguageSource *source, const Renaming *own, size_t count)
{
    use_names(source, own, count, DECODER_NAMES, COUNT_OF(DECODER_NAMES));
}

/* Llama 3's scaling comes as a tensor of divisors. */
float *read_gguf_frequencies(const LanguageSource *source, size_t size)
{
    GgufKeys keys = decoder_keys(source);
    float base = read_positive(gguf_key(keys, "rope.freq_base"), 10000);
    float *frequencies = rope_frequencies(source->weights.graph, size, base);
    if (!frequencies)
        return NULL;

    Json type = gguf_key(keys, "rope.scaling.type");
    const char *name = json_text(type, "linear");
    float factor = read_unsigned(gguf_key(keys, "rope.scaling.factor"),
                                 read_unsigned(gguf_key(keys, "rope.scale_linear"), 0));
    if (factor == 0 || strcmp(name, "none") == 0)
        factor = 1;
    if (strcmp(name, "linear") != 0 && strcmp(name, "none") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "sinew has only linear and llama3 RoPE scaling");

    const char *tensor = "rope_freqs.weight";
    const float *divisors = has_parameter(source->weights, tensor)
                                ? parameter_values(source->weights, tensor, size / 2)
                                : NULL;
    for (size_t i = 0; i < size / 2; i++)
        frequencies[i] = frequencies[i] / factor / (divisors ? divisors[i] : 1);
    return frequencies;
}

/* Time has whatever pairs the other two leave, so its own number is never read. */
Sections read_gguf_sections(GgufKeys keys)
{
    Json list = gguf_required(keys, "rope.dimension_sections");
    size_t length = json_length(list);
    if (length < 3 || length > 4 || (length == 4 && json_number(json_item(list, 3), 0) != 0))
        json_refuse(list, SINEW_UNSUPPORTED, "sinew has sections only for time, height and width");

    size_t height = (size_t)json_integer(json_item(list, 1), 0, 0, INT32_MAX);
    return (Sections){height, (size_t)json_integer(json_item(list, 2), 0, 0, INT32_MAX)};
}

/* ---- An mmproj ---- */

GgufKeys tower_keys(const LanguageSource *source)
{
    return (GgufKeys){source->mmproj, "clip.vision"};
}

/* A file that also holds a tower for sound has a key for each. */
Json projector_type(const LanguageSource *source)
{
    Json type = json_field(source->mmproj, "clip.projector_type");
    return type.value ? type : gguf_required(tower_keys(source), "projector_type");
}

static bool is_tower_key(const char *name, Json field)
{
    (void)field;
    return is_listed(TOWER_KEYS, name);
}

void refuse_unknown_tower_keys(GgufKeys keys, const char *const *own)
{
    refuse_unknown_keys(keys, is_tower_key, own);
}

VitConfig read_mmproj_vit(GgufKeys keys)
{
    VitConfig tower = {.activation = MAP_GELU_TANH};
    Json width = gguf_required(keys, "embedding_length");
    tower.width = json_size(width, 1);
    tower.hidden = json_size(gguf_required(keys, "feed_forward_length"), 1);
    tower.heads = json_size(gguf_required(keys, "attention.head_count"), 1);
    tower.layers = read_layer_count(gguf_required(keys, "block_count"), 1);
    tower.patch_size = json_size(gguf_required(keys, "patch_size"), 1);
    tower.epsilon = read_unsigned(gguf_required(keys, "attention.layer_norm_epsilon"), 0);

    Json m = keys.settings;
    if (tower.width % tower.heads != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of the head count");
    if (json_flag(json_field(m, "clip.use_silu"), false))
        tower.activation = MAP_SILU;
    else if (!json_flag(json_required(m, "clip.use_gelu"), true))
        json_refuse(json_field(m, "clip.use_gelu"), SINEW_UNSUPPORTED, "sinew has no quick GELU");
    return tower;
}

PixelScaling read_mmproj_scaling(GgufKeys keys)
{
    PixelScaling scaling = {.rescale = 1.0 / 255, .deviation = {1, 1, 1}};
    read_colours(gguf_required(keys, "image_mean"), false, scaling.mean);
    read_colours(gguf_required(keys, "image_std"), true, scaling.deviation);
    return scaling;
}

void use_tower_names(const LanguageSource *source, const Renaming *own, size_t count)
{
    use_names(source, own, count, TOWER_NAMES, COUNT_OF(TOWER_NAMES));
}
