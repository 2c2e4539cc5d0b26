#include "models/import/vla_cpp.h"

#include <stdlib.h>

#include "base/strings.h"

const NameRule VLA_CPP_SIGLIP_LAYER[] = {{"ln#.", "layer_norm#.", NULL},
                                         {"attn_q.", "self_attn.q_proj.", NULL},
                                         {"attn_k.", "self_attn.k_proj.", NULL},
                                         {"attn_v.", "self_attn.v_proj.", NULL},
                                         {"attn_o.", "self_attn.out_proj.", NULL},
                                         {"fc#.", "mlp.fc#.", NULL},
                                         {0}};

const NameRule VLA_CPP_SIGLIP[] = {{"patch_embd.", "embeddings.patch_embedding.", NULL},
                                   {"pos_embd", "embeddings.position_embedding.weight", NULL},
                                   {"blk.#.", "encoder.layers.#.", VLA_CPP_SIGLIP_LAYER},
                                   {"post_ln.", "post_layernorm.", NULL},
                                   {0}};

const NameRule VLA_CPP_DECODER_LAYER[] = {
    {"attn_norm.", "input_layernorm.", NULL},    {"attn_q.", "self_attn.q_proj.", NULL},
    {"attn_k.", "self_attn.k_proj.", NULL},      {"attn_v.", "self_attn.v_proj.", NULL},
    {"attn_o.", "self_attn.o_proj.", NULL},      {"attn_q_norm.", "self_attn.q_norm.", NULL},
    {"attn_k_norm.", "self_attn.k_norm.", NULL}, {"ffn_norm.", "post_attention_layernorm.", NULL},
    {"ffn_gate.", "mlp.gate_proj.", NULL},       {"ffn_up.", "mlp.up_proj.", NULL},
    {"ffn_down.", "mlp.down_proj.", NULL},       {0}};

const NameRule VLA_CPP_DECODER[] = {
    {"blk.#.", "layers.#.", VLA_CPP_DECODER_LAYER}, {"output_norm.", "norm.", NULL}, {0}};

/* FoldQuant's keys stay in a file that was turned back into floats, so its scales decide. */
GgufKeys vla_cpp_keys(Import *import, const char *architecture)
{
    const TensorSet *tensors = import->file->tensors;
    for (size_t i = 0; i < tensors->count; i++)
        if (ends_with(tensors->tensors[i].name, ".wscale"))
            error_set(import->error, SINEW_UNSUPPORTED,
                      "%s is in vla.cpp's FoldQuant format, which sinew does not read; use the "
                      "unquantised file, or one from quantize_gguf.py",
                      import->path);
    return (GgufKeys){import->settings, architecture};
}

size_t vla_cpp_size(GgufKeys keys, const char *name)
{
    return json_size(gguf_required(keys, name), 1);
}

void vla_cpp_copy(Json object, GgufKeys keys, const Renaming *fields)
{
    for (const Renaming *field = fields; field->ours; field++)
        json_set(object, field->ours, gguf_required(keys, field->theirs));
}

Json vla_cpp_document(Import *import, GgufKeys keys, const char *key, const char *name)
{
    const char *text = json_text(gguf_required(keys, key), "{}");
    Path place = path_format("%s: %s.%s", import->path, keys.prefix, key);
    Json parsed = json_parse(text, strlen(text), place.text, import->error);
    Json document = import_parsed(import, name, parsed);
    json_close(parsed);
    return document;
}

/* quantize_gguf.py writes a list of bytes back as one of 32-bit integers. */
static uint8_t *read_bytes(Import *import, const GgufValue *list)
{
    bool is_valid = list->is_list && (list->type == GGUF_U8 || list->type == GGUF_I32);
    uint8_t *bytes = is_valid ? allocate(larger(list->count, 1), 1, import->error) : NULL;
    const uint8_t *item = list->items;
    for (size_t i = 0; bytes && i < list->count; i++) {
        int64_t number = gguf_next_integer(&item, list->type);
        bytes[i] = (uint8_t)number;
        is_valid &= bytes[i] == number;
    }

    if (!is_valid)
        error_set(import->error, SINEW_BAD_FILE, "%s: %s must be a list of bytes", import->path,
                  list->key);
    return bytes;
}

void vla_cpp_tokenizer(Import *import, GgufKeys keys, const char *settings)
{
    Error *error = import->error;
    Path key = path_format("%s.tokenizer.spm_model", keys.prefix);
    const GgufValue *list = gguf_metadata_find(&import->file->gguf.metadata, key.text);
    if (!list || import->options->tokenizer || failed(error))
        return;

    Path name = path_format("%s: %s", import->path, key.text);
    Json parsed = json_parse(settings, strlen(settings), name.text, error);
    uint8_t *bytes = read_bytes(import, list);
    if (!failed(error))
        import->tokenizer =
            tokenizer_from_sentencepiece_bytes(bytes, list->count, name.text, parsed, error);
    free(bytes);
    json_close(parsed);
}

Tensor vla_cpp_tensor(Import *import, const char *name, Shape shape)
{
    const Tensor *tensor = tensor_set_find(import->file->tensors, name);
    if (!tensor)
        error_set(import->error, SINEW_BAD_FILE, "%s: tensor %s is missing", import->path, name);
    else if (!shapes_equal(tensor->shape, shape) || !element_is_real(tensor->type) ||
             element_is_quantised(tensor->type))
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: tensor %s is %s of shape [%s], but the keys need floats of shape [%s]",
                  import->path, name, tensor->type_name, shape_listing(tensor->shape).text,
                  shape_listing(shape).text);
    return tensor && !failed(import->error) ? *tensor : (Tensor){0};
}
