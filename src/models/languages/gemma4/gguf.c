/* Gemma 4's decoder as llama.cpp's converter writes it. */
#include "models/languages/gguf.h"
#include "models/languages/gemma4/config.h"
#include "models/shared/decoders.h"

/* Llama's names would drop every "_proj", and give the norm after attention to the MLP. */
static const Renaming NAMES[] = {{"self_attn.o_proj.", "attn_output."},
                                 {"_proj.", "."},
                                 {"self_attn.", "attn_"},
                                 {"mlp.", "ffn_"},
                                 {"input_layernorm", "attn_norm"},
                                 {"pre_feedforward_layernorm", "ffn_norm"},
                                 {"post_feedforward_layernorm", "post_ffw_norm"},
                                 {"layernorm", "norm"},
                                 {"per_layer_input_gate", "inp_gate"},
                                 {"per_layer_projection.", "proj."},
                                 {"post_per_layer_input_norm", "post_norm"},
                                 {"layer_scalar", "layer_output_scale.weight"},
                                 {"projection", "proj"},
                                 {"embed_tokens_per_layer", "per_layer_token_embd"},
                                 {"embed_tokens", "token_embd"},
                                 {"model.norm", "output_norm"},
                                 {"lm_head", "output"},
                                 {"model.layers", "blk"},
                                 {"model.", ""}};

static const char *const KEYS[] = {"attention.key_length_swa",
                                   "attention.value_length_swa",
                                   "attention.shared_kv_layers",
                                   "attention.sliding_window",
                                   "attention.sliding_window_pattern",
                                   "embedding_length_per_layer_input",
                                   "expert_feed_forward_length",
                                   "final_logit_softcapping",
                                   "rope.dimension_count_swa",
                                   "rope.freq_base_swa",
                                   NULL};

static size_t read_own_head_size(GgufKeys keys, LayerKind kind)
{
    static const char *const names[LAYER_KINDS][3] = {
        {"attention.key_length_swa", "attention.value_length_swa", "rope.dimension_count_swa"},
        {"attention.key_length", "attention.value_length", "rope.dimension_count"}};

    size_t size = read_head_size(gguf_required(keys, names[kind][0]), 2);
    for (size_t i = 1; i < COUNT_OF(names[kind]); i++) {
        Json other = gguf_key(keys, names[kind][i]);
        if (json_size(other, size) != size)
            json_refuse(other, SINEW_UNSUPPORTED, "it must be the size of a key's head");
    }
    return size;
}

static DecoderConfig read_block(const LanguageSource *source, GgufKeys keys, LayerKind kind)
{
    DecoderConfig c = GEMMA4_BLOCK;
    c.width = json_size(gguf_required(keys, "embedding_length"), 1);
    c.heads = json_size(gguf_required(keys, "attention.head_count"), 1);
    c.head_size = read_own_head_size(keys, kind);
    c.epsilon = read_unsigned(gguf_required(keys, "attention.layer_norm_rms_epsilon"), 0);
    c.attention_bias = has_parameter(source->weights, "model.layers.0.self_attn.q_proj.bias");
    c.output_bias = c.attention_bias;
    return c;
}

/* The first layer of a kind tells its key heads, and whether they also give its values. */
static void read_layer(Gemma4Config *c, const LanguageSource *source, GgufKeys keys, size_t layer)
{
    Json slides = gguf_layer_key(keys, "attention.sliding_window_pattern", layer);
    LayerKind kind = json_flag(slides, false) ? LAYER_LOCAL : LAYER_GLOBAL;
    size_t hidden = json_size(gguf_layer_key(keys, "feed_forward_length", layer), 1);
    c->layers[layer] = (Gemma4Layer){kind, hidden};

    DecoderConfig *block = &c->blocks[kind];
    Json heads = gguf_layer_key(keys, "attention.head_count_kv", layer);
    if (block->key_heads == 0) {
        Scope own = scope(source->weights, "model.layers.%zu", layer);
        block->key_heads = json_size(heads, block->heads);
        block->projects_keys_only =
            kind == LAYER_GLOBAL && !has_parameter(own, "self_attn.v_proj.weight");
    }
    if (json_size(heads, block->heads) != block->key_heads)
        json_refuse(heads, SINEW_UNSUPPORTED, "layers of one type must have the same heads");
}

/* The global layers' stopped pairs come as very large divisors. */
static void read_rotaries(Gemma4Config *c, const LanguageSource *source, GgufKeys keys)
{
    size_t size = c->blocks[LAYER_GLOBAL].head_size;
    c->text.rotaries[LAYER_GLOBAL] =
        (Rotary){.size = size, .frequencies = read_gguf_frequencies(source, size)};

    size = c->blocks[LAYER_LOCAL].head_size;
    float base = read_positive(gguf_key(keys, "rope.freq_base_swa"), 1e4f);
    const float *frequencies = rope_frequencies(source->weights.graph, size, base);
    c->text.rotaries[LAYER_LOCAL] = (Rotary){.size = size, .frequencies = frequencies};
}

void read_gemma4_gguf(Gemma4Config *config, const LanguageSource *source)
{
    Gemma4Config *c = config;
    GgufKeys keys = decoder_keys(source);
    refuse_unknown_decoder_keys(keys, KEYS);
    rename_parameters(source->weights.graph, NAMES, COUNT_OF(NAMES));

    *c = (Gemma4Config){.layer_count =
                            read_count(gguf_required(keys, "block_count"), 1, MAX_LAYERS)};
    for (LayerKind kind = 0; kind < LAYER_KINDS; kind++)
        c->blocks[kind] = read_block(source, keys, kind);

    gguf_required(keys, "attention.sliding_window_pattern");
    gguf_required(keys, "feed_forward_length");
    for (size_t layer = 0; layer < c->layer_count; layer++)
        read_layer(c, source, keys, layer);
    read_shared_layers(c, gguf_key(keys, "attention.shared_kv_layers"));

    Json input_size = gguf_key(keys, "embedding_length_per_layer_input");
    c->input_size = (size_t)json_integer(input_size, 0, 0, UINT16_MAX);
    if (c->input_size > 0)
        c->input_vocabulary =
            parameter_shape(source->weights, "model.embed_tokens_per_layer.weight").sides[0];
    c->logit_cap = read_unsigned(gguf_key(keys, "final_logit_softcapping"), 0);

    c->text = (TextConfig){
        .width = c->blocks[LAYER_LOCAL].width,
        .vocabulary = parameter_shape(source->weights, "model.embed_tokens.weight").sides[0],
        .context_length = json_size(gguf_required(keys, "context_length"), 1),
        .may_tie_head = true,
        .window = json_size(gguf_required(keys, "attention.sliding_window"), 1)};

    /* The file has the tokenizer's choice of padding, which fine-tunes change, not the model's. */
    int32_t padding;
    if (tokenizer_find(source->tokenizer, "<pad>", &padding))
        c->text.picture_id = padding;
    read_rotaries(c, source, keys);
}
