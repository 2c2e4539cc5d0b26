/* Llama's family as llama.cpp's converter writes it. */
#include "models/languages/gguf.h"
#include "models/languages/llama/llama.h"

static DecoderConfig read_block(Scope weights, GgufKeys keys, const Family *family)
{
    Scope first = scope(weights, "model.layers.0");
    DecoderConfig c = {.activation = MAP_SILU,
                       .attention_bias = has_parameter(first, "self_attn.q_proj.bias"),
                       .output_bias = has_parameter(first, "self_attn.o_proj.bias"),
                       .mlp_bias = has_parameter(first, "mlp.up_proj.bias"),
                       .norms_heads = family->norms_heads,
                       .pairing = family->gguf_pairing};
    c.width = json_size(gguf_required(keys, "embedding_length"), 1);
    c.hidden = json_size(gguf_required(keys, "feed_forward_length"), 1);
    c.heads = json_size(gguf_required(keys, "attention.head_count"), 1);
    c.key_heads = json_size(gguf_key(keys, "attention.head_count_kv"), c.heads);
    c.head_size = read_head_size(gguf_key(keys, "attention.key_length"), c.width / c.heads);
    c.epsilon = read_unsigned(gguf_required(keys, "attention.layer_norm_rms_epsilon"), 0);

    Json value_size = gguf_key(keys, "attention.value_length");
    if (json_size(value_size, c.head_size) != c.head_size)
        json_refuse(value_size, SINEW_UNSUPPORTED, "it must be the size of a key's head");
    return c;
}

LlamaConfig read_llama_gguf(const LanguageSource *source, const Family *family)
{
    GgufKeys keys = decoder_keys(source);
    use_decoder_names(source, NULL, 0);

    LlamaConfig c = {.block = read_block(source->weights, keys, family), .may_tie_head = true};
    c.layers = read_count(gguf_required(keys, "block_count"), 1, MAX_LAYERS);
    c.context_length = json_size(gguf_required(keys, "context_length"), 1);
    c.vocabulary = parameter_shape(source->weights, "model.embed_tokens.weight").sides[0];

    Json rotated = gguf_key(keys, "rope.dimension_count");
    size_t head_size = c.block.head_size;
    c.rotated_size =
        checked_rotated_size(rotated, json_size(rotated, head_size), head_size, family);
    c.frequencies = read_gguf_frequencies(source, c.rotated_size);
    return c;
}
