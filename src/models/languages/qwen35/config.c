/* From a config.json. The fallbacks are those of transformers. */
#include "models/languages/qwen35/config.h"

#include <string.h>

#include "models/languages/qwen3_vl/config.h"

const Family QWEN35_FAMILY = {.name = "qwen3_5_text",
                              .norms_heads = true,
                              .reads_layer_types = true,
                              .hidden = 12288,
                              .vocabulary = 248320,
                              .context_length = 32768,
                              .heads = 16,
                              .key_heads = 4,
                              .head_size = 256,
                              .rotated_share = 0.25f};

void check_delta_heads(DeltaHeads heads, Json key_heads)
{
    if (heads.value_heads % heads.key_heads != 0)
        json_refuse(key_heads, SINEW_BAD_FILE, "it must divide the number of value heads");
}

static DeltaHeads read_delta_heads(Json config)
{
    Json key_heads = json_field(config, "linear_num_key_heads");
    DeltaHeads heads = {.key_heads = json_size(key_heads, 16),
                        .value_heads = json_size(json_field(config, "linear_num_value_heads"), 32),
                        .key_size = json_size(json_field(config, "linear_key_head_dim"), 128),
                        .value_size = json_size(json_field(config, "linear_value_head_dim"), 128)};
    check_delta_heads(heads, key_heads);
    return heads;
}

static void read_layer_types(Json config, Qwen35Config *c)
{
    Json types = json_field(config, "layer_types");
    size_t interval =
        json_size(json_field(config, "full_attention_interval"), QWEN35_ATTENTION_INTERVAL);
    if (types.value && json_length(types) != c->text.layers)
        json_refuse(types, SINEW_BAD_FILE, "it must have one for each of num_hidden_layers");

    for (size_t layer = 0; layer < c->text.layers; layer++) {
        const char *usual = (layer + 1) % interval ? "linear_attention" : "full_attention";
        Json type = json_item(types, layer);
        c->is_delta[layer] = strcmp(json_text(type, usual), "linear_attention") == 0;
        if (!c->is_delta[layer] && strcmp(json_text(type, usual), "full_attention") != 0)
            json_refuse(type, SINEW_UNSUPPORTED, "sinew has only linear and full attention here");
    }
}

/* transformers ignores these, but the engines that they were written for do not. */
static void refuse_other_gates(Json config)
{
    require_flag(json_field(config, "attn_output_gate"), true,
                 "Qwen3.5's attention always has a gate");

    Json gate = json_field(config, "output_gate_type");
    const char *name = json_text(gate, "silu");
    if (strcmp(name, "silu") != 0 && strcmp(name, "swish") != 0)
        json_refuse(gate, SINEW_UNSUPPORTED, "sinew gates a delta layer only with SiLU");
}

static void refuse_other_decoders(Json config)
{
    Json type = json_field(config, "model_type");
    const char *name = json_text(type, "qwen3_5_text");
    if (strstr(name, "moe"))
        json_refuse(type, SINEW_UNSUPPORTED, "sinew does not run a mixture of experts");
    if (strcmp(name, "qwen3_5_text") != 0 && strcmp(name, "qwen3_5") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "the text model must be a qwen3_5_text");
}

Qwen35Config read_qwen35_config(Graph *graph, Json config)
{
    refuse_other_decoders(config);
    Qwen35Config c = {.text = read_llama_config(graph, config, &QWEN35_FAMILY)};
    c.text.block.gains_add_one = true;
    c.text.block.gates_attention = true;
    c.text.sections = read_sections(config, (Sections){11, 10});

    c.delta = read_delta_heads(config);
    c.taps = read_count(json_field(config, "linear_conv_kernel_dim"), 4, MAX_TAPS);
    read_layer_types(config, &c);
    refuse_other_gates(config);
    return c;
}
