/* Qwen3.5 as llama.cpp's converter writes it. That adds the 1 to the norms' gains, turns A_log into
 * rates, and sorts the value heads so that they take the key heads in turn. */
#include "models/languages/gguf.h"
#include "models/languages/qwen35/config.h"
#include "models/shared/decoders.h"

static const Renaming NAMES[] = {{"linear_attn.in_proj_qkv", "attn_qkv"},
                                 {"linear_attn.in_proj_z", "attn_gate"},
                                 {"in_proj_b", "beta"},
                                 {"in_proj_a", "alpha"},
                                 {"A_log", "a"},
                                 {"dt_bias", "dt.bias"},
                                 {"linear_attn.", "ssm_"},
                                 {"post_attention_layernorm", "post_attention_norm"}};

/* The last two are MiniCPM-V 4.7's. They arrange llama.cpp's own positions, and change no sum. */
static const char *const KEYS[] = {
    "ssm.conv_kernel",         "ssm.state_size",       "ssm.group_count",
    "ssm.time_step_rank",      "ssm.inner_size",       "attention.recurrent_layers",
    "full_attention_interval", "nextn_predict_layers", "rope.dimension_sections",
    "rope.section_order",      "rope.mrope_time_slot", NULL};

static DeltaHeads read_delta_heads(GgufKeys keys)
{
    Json key_heads = gguf_required(keys, "ssm.group_count");
    Json width = gguf_required(keys, "ssm.inner_size");
    DeltaHeads heads = {.key_heads = json_size(key_heads, 1),
                        .value_heads = json_size(gguf_required(keys, "ssm.time_step_rank"), 1),
                        .key_size = json_size(gguf_required(keys, "ssm.state_size"), 1),
                        .is_tiled = true};
    heads.value_size = json_size(width, 1) / heads.value_heads;

    check_delta_heads(heads, key_heads);
    if (json_size(width, 1) % heads.value_heads != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of ssm.time_step_rank");
    return heads;
}

/* The count includes the blocks that guess further tokens, whether or not the file holds them. Some
 * files do not say that they have one, which then follows a whole run of layers. */
static size_t read_layers(Scope weights, GgufKeys keys, size_t count, size_t interval)
{
    Scope last = scope(weights, "blk.%zu", count - 1);
    bool ends_oddly =
        count > 1 && (count - 1) % interval == 0 && !has_parameter(last, "attn_norm.weight");
    bool guesses = ends_oddly || (count > 1 && has_parameter(last, "nextn.enorm.weight"));
    size_t layers = count - (size_t)json_integer(gguf_key(keys, "nextn_predict_layers"), guesses, 0,
                                                 (int64_t)count - 1);

    bool has_uncounted = has_parameter(scope(weights, "blk.%zu", count), "nextn.enorm.weight");
    ignore_layers(scope(weights, "blk"), layers, count + has_uncounted);
    return layers;
}

static void read_layer_types(Scope weights, GgufKeys keys, Qwen35Config *c)
{
    size_t interval =
        json_size(gguf_key(keys, "full_attention_interval"), QWEN35_ATTENTION_INTERVAL);
    c->text.layers = read_layers(weights, keys, c->text.layers, interval);
    for (size_t layer = 0; layer < c->text.layers; layer++)
        c->is_delta[layer] = json_flag(gguf_layer_key(keys, "attention.recurrent_layers", layer),
                                       (layer + 1) % interval != 0);
}

/* The first layer, from which Llama's reader learns of biases, has no attention here. */
static void find_biases(Scope weights, Qwen35Config *c)
{
    for (size_t layer = 0; layer < c->text.layers; layer++) {
        Scope attention = scope(weights, "model.layers.%zu.self_attn", layer);
        c->text.block.attention_bias |= has_parameter(attention, "q_proj.bias");
        c->text.block.output_bias |= has_parameter(attention, "o_proj.bias");
    }
}

Qwen35Config read_qwen35_gguf(const LanguageSource *source)
{
    GgufKeys keys = decoder_keys(source);
    Qwen35Config c = {.text = read_llama_gguf(source, &QWEN35_FAMILY), .stores_rates = true};
    c.text.block.gates_attention = true;
    c.text.sections = read_gguf_sections(keys);
    use_decoder_names(source, NAMES, COUNT_OF(NAMES));

    c.delta = read_delta_heads(keys);
    c.taps = read_count(gguf_required(keys, "ssm.conv_kernel"), 1, MAX_TAPS);
    read_layer_types(source->weights, keys, &c);
    find_biases(source->weights, &c);
    refuse_unknown_decoder_keys(keys, KEYS);
    return c;
}
