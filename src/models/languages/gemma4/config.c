/* From a config.json. The fallbacks are those of transformers. */
#include "models/languages/gemma4/config.h"

#include <stdlib.h>
#include <string.h>

#include "models/languages/llama/config.h"
#include "models/shared/decoders.h"

static const char *const KIND_NAMES[LAYER_KINDS] = {"sliding_attention", "full_attention"};

const DecoderConfig GEMMA4_BLOCK = {.activation = MAP_GELU_TANH,
                                    .epsilon = 1e-6f,
                                    .norms_heads = true,
                                    .norms_branches = true,
                                    .norms_values = true,
                                    .has_plain_scores = true};

void read_shared_layers(Gemma4Config *config, Json count)
{
    size_t shared = (size_t)json_integer(count, 0, 0, (int64_t)config->layer_count - 1);
    config->caching_count = config->layer_count - shared;

    bool has_cache[LAYER_KINDS] = {false};
    for (size_t layer = 0; layer < config->layer_count; layer++) {
        LayerKind kind = config->layers[layer].kind;
        has_cache[kind] |= layer < config->caching_count;
        if (!has_cache[kind])
            json_refuse(count, SINEW_BAD_FILE, "a layer then has none of its kind to share with");
    }
}

static void read_kinds(Gemma4Config *c, Json types)
{
    const size_t usual_period = 6;
    if (types.value && json_length(types) != c->layer_count)
        json_refuse(types, SINEW_BAD_FILE, "it must name a type for each layer");

    for (size_t layer = 0; layer < c->layer_count; layer++) {
        const char *name = json_text(json_item(types, layer), "");
        bool is_global = types.value ? strcmp(name, KIND_NAMES[LAYER_GLOBAL]) == 0
                                     : (layer + 1) % usual_period == 0;
        if (types.value && !is_global && strcmp(name, KIND_NAMES[LAYER_LOCAL]) != 0)
            json_refuse(types, SINEW_UNSUPPORTED, "sinew has only sliding and full attention");
        c->layers[layer].kind = is_global ? LAYER_GLOBAL : LAYER_LOCAL;
    }

    /* transformers overrules the config in this. */
    c->layers[c->layer_count - 1].kind = LAYER_GLOBAL;
}

DecoderConfig read_gemma4_block(Json config, DecoderConfig usual)
{
    DecoderConfig c = GEMMA4_BLOCK;
    c.width = json_size(json_field(config, "hidden_size"), usual.width);
    c.hidden = json_size(json_field(config, "intermediate_size"), usual.hidden);
    c.heads = json_size(json_field(config, "num_attention_heads"), usual.heads);
    c.key_heads = json_size(json_field(config, "num_key_value_heads"), usual.key_heads);
    c.head_size = read_head_size(json_field(config, "head_dim"), usual.head_size);
    c.activation = read_activation(json_field(config, "hidden_activation"), c.activation);
    c.epsilon = read_unsigned(json_field(config, "rms_norm_eps"), c.epsilon);
    return c;
}

/* The keys of per_layer_config are layers' numbers, which may have zeros in front. */
static size_t numbered_layer(const char *key)
{
    bool is_number = key[0] && !key[strspn(key, "0123456789")];
    return is_number ? strtoul(key, NULL, 10) : SIZE_MAX;
}

static DecoderConfig overridden(DecoderConfig block, Json overrides, size_t layer)
{
    for (JsonCursor entry = json_fields(overrides); json_next(&entry);) {
        if (numbered_layer(entry.field.key) != layer)
            continue;

        for (JsonCursor option = json_fields(entry.field); json_next(&option);) {
            if (strcmp(option.field.key, "head_dim") == 0)
                block.head_size = read_head_size(option.field, block.head_size);
            else if (strcmp(option.field.key, "num_key_value_heads") == 0)
                block.key_heads = json_size(option.field, block.key_heads);
            else
                json_refuse(option.field, SINEW_UNSUPPORTED,
                            "sinew lets per_layer_config change only a layer's heads");
        }
    }
    return block;
}

static void read_overrides(Gemma4Config *c, Json overrides)
{
    for (JsonCursor entry = json_fields(overrides); json_next(&entry);)
        if (numbered_layer(entry.field.key) >= c->layer_count)
            json_refuse(overrides, SINEW_BAD_FILE, "each of its keys must be a layer's number");

    const DecoderConfig usual = c->blocks[LAYER_LOCAL];
    bool is_read[LAYER_KINDS] = {false};
    for (size_t layer = 0; layer < c->layer_count; layer++) {
        LayerKind kind = c->layers[layer].kind;
        DecoderConfig own = overridden(usual, overrides, layer);
        if (is_read[kind] && (own.head_size != c->blocks[kind].head_size ||
                              own.key_heads != c->blocks[kind].key_heads))
            json_refuse(overrides, SINEW_UNSUPPORTED,
                        "layers of one type must have the same heads");
        c->blocks[kind] = own;
        is_read[kind] = true;
    }
}

/* Newer files give the global layers' heads in per_layer_config, which wins even as a null. */
static void read_blocks(Gemma4Config *c, Json text)
{
    DecoderConfig *global = &c->blocks[LAYER_GLOBAL];
    bool projects_keys_only = json_flag(json_field(text, "attention_k_eq_v"), false);
    DecoderConfig usual = {
        .width = 2304, .hidden = 9216, .heads = 8, .key_heads = 4, .head_size = 256};
    *global = read_gemma4_block(text, usual);
    global->attention_bias = json_flag(json_field(text, "attention_bias"), false);
    global->output_bias = global->attention_bias;
    c->blocks[LAYER_LOCAL] = *global;

    if (json_has(text, "per_layer_config")) {
        read_overrides(c, json_field(text, "per_layer_config"));
    } else {
        global->head_size = read_head_size(json_field(text, "global_head_dim"), 512);
        if (projects_keys_only)
            global->key_heads =
                json_size(json_field(text, "num_global_key_value_heads"), global->key_heads);
    }
    global->projects_keys_only = projects_keys_only;
}

/* Proportional RoPE stops the slower pairs, but spaces and pairs the rest as in a whole head. */
static Rotary read_rotary(Graph *graph, Json ropes, LayerKind kind, size_t size)
{
    double base = kind == LAYER_GLOBAL ? 1e6 : 1e4;
    double share = kind == LAYER_GLOBAL ? 0.25 : 1;
    float factor = 1;

    if (ropes.value) {
        Json rope = json_required(ropes, KIND_NAMES[kind]);
        Json type = json_field(rope, "rope_type");
        Json part = json_field(rope, "partial_rotary_factor");
        const char *name = json_text(type, "default");
        bool is_proportional = strcmp(name, "proportional") == 0;

        base = read_positive(json_required(rope, "rope_theta"), 1);
        share = json_number(part, 1);
        if (is_proportional || strcmp(name, "linear") == 0)
            factor = read_positive(json_field(rope, "factor"), 1);
        else if (strcmp(name, "default") != 0)
            json_refuse(type, SINEW_UNSUPPORTED,
                        "Gemma 4 has only default, linear and proportional RoPE in sinew");
        if (is_proportional ? share < 0 || share > 1 : share != 1)
            json_refuse(part, SINEW_UNSUPPORTED, "it must be 1, or less with proportional RoPE");
    }

    float *frequencies = rope_frequencies(graph, size, base);
    for (size_t i = 0; frequencies && i < size / 2; i++)
        frequencies[i] = (double)(2 * i + 2) <= share * (double)size ? frequencies[i] / factor : 0;
    return (Rotary){.size = size, .frequencies = frequencies};
}

static void refuse_larger_options(Json text)
{
    require_flag(json_field(text, "enable_moe_block"), false, "sinew has no mixture of experts");

    require_text(json_field(text, "use_bidirectional_attention"), "vision",
                 "only a causal model can generate");

    require_flag(json_field(text, "is_causal"), true, "only a causal model can generate");

    Json part = json_field(text, "partial_rotary_factor");
    if (part.value)
        json_refuse(part, SINEW_UNSUPPORTED, "it belongs in each layer type's rope_parameters");
}

void read_gemma4_config(Gemma4Config *config, Graph *graph, Json text)
{
    Gemma4Config *c = config;
    refuse_larger_options(text);
    *c = (Gemma4Config){.layer_count =
                            read_count(json_field(text, "num_hidden_layers"), 30, MAX_LAYERS)};
    read_kinds(c, json_field(text, "layer_types"));
    read_shared_layers(c, json_field(text, "num_kv_shared_layers"));
    read_blocks(c, text);

    size_t hidden = c->blocks[LAYER_LOCAL].hidden;
    bool doubles = json_flag(json_field(text, "use_double_wide_mlp"), false);
    for (size_t layer = 0; layer < c->layer_count; layer++)
        c->layers[layer].hidden = doubles && layer >= c->caching_count ? 2 * hidden : hidden;

    c->input_size =
        (size_t)json_integer(json_field(text, "hidden_size_per_layer_input"), 256, 0, UINT16_MAX);
    c->input_vocabulary = json_size(json_field(text, "vocab_size_per_layer_input"), 262144);
    c->logit_cap = read_unsigned(json_field(text, "final_logit_softcapping"), 0);

    c->text = (TextConfig){
        .width = c->blocks[LAYER_LOCAL].width,
        .vocabulary = json_size(json_field(text, "vocab_size"), 262144),
        .context_length = json_size(json_field(text, "max_position_embeddings"), 131072),
        .may_tie_head = json_flag(json_field(text, "tie_word_embeddings"), true),
        .window = json_size(json_field(text, "sliding_window"), 512),
        .picture_id = (int32_t)json_integer(json_field(text, "pad_token_id"), 0, 0,
                                            (int64_t)c->input_vocabulary - 1)};
    for (LayerKind kind = 0; kind < LAYER_KINDS; kind++)
        c->text.rotaries[kind] =
            read_rotary(graph, rope_settings(text), kind, c->blocks[kind].head_size);
}
