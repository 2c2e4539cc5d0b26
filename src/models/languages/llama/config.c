/* From a config.json. */
#include "models/languages/llama/config.h"

#include <string.h>

#include "base/elementary.h"
#include "models/shared/decoders.h"

const Family LLAMA_FAMILY = {.name = "llama",
                             .may_bias_mlp = true,
                             .gguf_pairing = PAIR_NEIGHBOURS,
                             .hidden = 11008,
                             .vocabulary = 32000,
                             .context_length = 2048};

const Family QWEN2_FAMILY = {.name = "qwen2",
                             .always_biases_heads = true,
                             .hidden = 22016,
                             .vocabulary = 151936,
                             .context_length = 32768,
                             .key_heads = 32};

const Family QWEN3_FAMILY = {.name = "qwen3",
                             .norms_heads = true,
                             .hidden = 22016,
                             .vocabulary = 151936,
                             .context_length = 32768,
                             .key_heads = 32,
                             .head_size = 128};

DecoderConfig read_decoder_config(Json config, const Family *family)
{
    bool has_bias = json_flag(json_field(config, "attention_bias"), false);
    DecoderConfig c = {.width = json_size(json_field(config, "hidden_size"), 4096),
                       .hidden = json_size(json_field(config, "intermediate_size"), family->hidden),
                       .heads = json_size(json_field(config, "num_attention_heads"),
                                          family->heads ? family->heads : 32),
                       .activation = read_activation(json_field(config, "hidden_act"), MAP_SILU),
                       .epsilon = read_unsigned(json_field(config, "rms_norm_eps"), 1e-6f),
                       .attention_bias = family->always_biases_heads || has_bias,
                       .output_bias = !family->always_biases_heads && has_bias,
                       .mlp_bias =
                           family->may_bias_mlp && json_flag(json_field(config, "mlp_bias"), false),
                       .norms_heads = family->norms_heads};

    /* A null means as many as the query heads, even where an absent key does not. */
    const char *key = "num_key_value_heads";
    bool is_absent = config.value && !json_has(config, key);
    c.key_heads = json_size(json_field(config, key),
                            is_absent && family->key_heads ? family->key_heads : c.heads);
    c.head_size = read_head_size(json_field(config, "head_dim"),
                                 family->head_size ? family->head_size : c.width / c.heads);
    return c;
}

/* Llama 3 slows the long waves by the factor, keeps the short ones, and blends those between. */
static void scale_in_bands(Json config, size_t context_length, size_t count, float *frequencies)
{
    Json rope = rope_settings(config);
    float factor = read_positive(json_required(rope, "factor"), 1);
    float low = read_positive(json_required(rope, "low_freq_factor"), 1);
    float high = read_positive(json_required(rope, "high_freq_factor"), 1);

    /* In transformers, the key beside the rotary settings wins over the one among them. */
    const char *key = "original_max_position_embeddings";
    size_t nested = json_size(json_field(rope, key), context_length);
    float trained = (float)json_size(json_field(config, key), nested);

    for (size_t i = 0; i < count; i++) {
        float turns = trained / ((float)(2 * PI) / frequencies[i]);
        float kept = (turns - low) / (high - low);
        if (turns < low)
            frequencies[i] /= factor;
        else if (turns < high)
            frequencies[i] = (1 - kept) * frequencies[i] / factor + kept * frequencies[i];
    }
}

/* transformers 5 saves rope_parameters, but lets the older rope_scaling win. */
Json rope_settings(Json config)
{
    Json older = json_field(config, "rope_scaling");
    return json_fields(older).next ? older : json_field(config, "rope_parameters");
}

float read_axial_rope_base(Json tower, float usual)
{
    static const char *const types[] = {"axial", "default", NULL};
    Json rope = rope_settings(tower);
    read_choice(json_field(rope, "rope_type"), types, "the tower has only axial RoPE");

    float older = read_positive(json_field(tower, "rope_theta"), usual);
    return read_positive(json_field(rope, "rope_theta"), older);
}

size_t checked_rotated_size(Json field, size_t size, size_t head_size, const Family *family)
{
    if (family->rotated_share == 0 && size != head_size)
        json_refuse(field, SINEW_UNSUPPORTED, "sinew rotates whole heads of this architecture");
    else if (family->rotated_share > 0 && (size == 0 || size % 2 != 0 || size > head_size))
        json_refuse(field, SINEW_UNSUPPORTED, "sinew rotates an even number of a head's channels");
    return smaller(size, head_size);
}

/* A null means whole heads, even where an absent key does not. */
static size_t read_rotated_size(Json config, size_t head_size, const Family *family)
{
    const char *key = "partial_rotary_factor";
    Json share = json_field(rope_settings(config), key);
    if (!share.value)
        share = json_field(config, key);

    bool is_whole = family->rotated_share == 0 || json_has(config, key);
    double size = json_number(share, is_whole ? 1 : family->rotated_share) * (double)head_size;
    return checked_rotated_size(share, size > 0 && size < INT32_MAX ? (size_t)size : 0, head_size,
                                family);
}

static void read_frequencies(Graph *graph, Json config, const Family *family, LlamaConfig *c)
{
    Json rope = rope_settings(config);
    float usual_base = family->rope_base > 0 ? family->rope_base : 10000;
    float older_base = read_positive(json_field(config, "rope_theta"), usual_base);
    size_t count = c->rotated_size / 2;
    float base = read_positive(json_field(rope, "rope_theta"), older_base);
    c->frequencies = rope_frequencies(graph, c->rotated_size, base);
    if (!c->frequencies)
        return;

    Json type = json_field(rope, "rope_type");
    if (!type.value)
        type = json_field(rope, "type");
    const char *name = json_text(type, "default");
    c->has_dynamic_rope = strcmp(name, "dynamic") == 0;

    if (strcmp(name, "llama3") == 0) {
        scale_in_bands(config, c->context_length, count, c->frequencies);
    } else if (strcmp(name, "linear") == 0) {
        float factor = read_positive(json_required(rope, "factor"), 1);
        for (size_t i = 0; i < count; i++)
            c->frequencies[i] /= factor;
    } else if (strcmp(name, "default") != 0 && !c->has_dynamic_rope) {
        json_refuse(type, SINEW_UNSUPPORTED,
                    "sinew has only default, dynamic, linear and llama3 RoPE");
    }
}

/* A null means none, but an absent key means transformers' default. */
static bool has_window_within(Json config, size_t context_length)
{
    const char *key = "sliding_window";
    bool is_absent = !json_has(config, key);
    return json_size(json_field(config, key), is_absent ? 4096 : context_length) < context_length;
}

static void refuse_other_attention(Json config, const Family *family, const LlamaConfig *c)
{
    require_flag(json_field(config, "is_causal"), true, "only a causal model can generate");
    if (family == &LLAMA_FAMILY || family->reads_layer_types)
        return;

    Json types = json_field(config, "layer_types");
    for (size_t layer = 0; layer < json_length(types); layer++) {
        const char *type = json_text(json_item(types, layer), "");
        if (strcmp(type, "full_attention") != 0 && (strcmp(type, "sliding_attention") != 0 ||
                                                    has_window_within(config, c->context_length)))
            json_refuse(types, SINEW_UNSUPPORTED, "sinew has only full attention");
    }

    Json slides = json_field(config, "use_sliding_window");
    if (!types.value && json_flag(slides, false) && has_window_within(config, c->context_length) &&
        read_layer_count(json_field(config, "max_window_layers"), 28) < c->layers)
        json_refuse(slides, SINEW_UNSUPPORTED, "sinew has only full attention");
}

LlamaConfig read_llama_config(Graph *graph, Json config, const Family *family)
{
    LlamaConfig c = {.block = read_decoder_config(config, family)};
    c.layers = read_count(json_field(config, "num_hidden_layers"), 32, MAX_LAYERS);
    c.vocabulary = json_size(json_field(config, "vocab_size"), family->vocabulary);
    c.context_length =
        json_size(json_field(config, "max_position_embeddings"), family->context_length);
    c.may_tie_head = json_flag(json_field(config, "tie_word_embeddings"), false);
    refuse_other_attention(config, family, &c);

    c.rotated_size = read_rotated_size(config, c.block.head_size, family);
    read_frequencies(graph, config, family, &c);
    return c;
}
