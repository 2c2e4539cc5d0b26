/* vla.cpp's GGUF files of BitVLA. Their ternary weights are rounded already: either packed in flat
 * tiles with a scale beside them, or multiplied by that scale and stored like any other. */
#include <math.h>

#include "base/bits.h"
#include "base/ternary.h"
#include "models/import/vla_cpp.h"
#include "models/policies/bitvla/config.h"
#include "models/policies/prismatic/files.h"
#include "nn/bitnet.h"

#define TOWER "vision_tower.vision_model."
#define DECODER "language_model.model."

/* Of a step. Four bits move a level by up to an eighth. */
#define MOST_LEVEL_ERROR 0.15f

static const NameRule RULES[] = {
    {"vit.pos_embd.", TOWER "embeddings.position_embedding.", NULL},
    {"vit.", TOWER, VLA_CPP_SIGLIP},
    {"mm.", "multi_modal_projector.", NULL},
    {"token_embd.", DECODER "embed_tokens.", NULL},
    {"lm.blk.#.attn_sub_norm.", DECODER "layers.#.self_attn.attn_sub_norm.", NULL},
    {"lm.blk.#.ffn_sub_norm.", DECODER "layers.#.mlp.ffn_sub_norm.", NULL},
    {"lm.", DECODER, VLA_CPP_DECODER},
    {"aex.proprio.", "proprio_projector.", NULL},
    {"aex.head.blk.#.fc.", "action_head.model.mlp_resnet_blocks.#.ffn.1.", NULL},
    {"aex.head.", "action_head.model.", PRISMATIC_GGUF_HEAD},
    {0}};

static Json write_config(Import *import, GgufKeys keys)
{
    static const Renaming tower[] = {
        {"hidden_size", "vit.hidden"},       {"intermediate_size", "vit.inter"},
        {"num_hidden_layers", "vit.layers"}, {"num_attention_heads", "vit.heads"},
        {"image_size", "vit.image_size"},    {"patch_size", "vit.patch_size"},
        {"layer_norm_eps", "vit.ln_eps"},    {0}};
    static const Renaming text[] = {{"hidden_size", "lm.hidden"},
                                    {"intermediate_size", "lm.inter"},
                                    {"num_hidden_layers", "lm.layers"},
                                    {"num_attention_heads", "lm.q_heads"},
                                    {"num_key_value_heads", "lm.kv_heads"},
                                    {"vocab_size", "lm.vocab_size"},
                                    {"rope_theta", "lm.rope_theta"},
                                    {"rms_norm_eps", "lm.rms_eps"},
                                    {0}};
    static const Renaming tokens[] = {{"picture", "tokens.image_id"},
                                      {"state", "tokens.proprio_id"},
                                      {"stop", "tokens.stop_id"},
                                      {0}};

    /* The converter rounds the tower, whatever the checkpoint's config says. */
    Json config = import_document(
        import, "config.json",
        "{\"vision_feature_layer\": -1, \"vision_feature_select_strategy\": \"full\", "
        "\"num_actions_chunk\": %zu, \"text_config\": {}, \"token_ids\": {}, \"vision_config\": "
        "{\"model_type\": \"siglip_vision_model\", \"vit_weight_bits\": 1, \"vit_act_bits\": 8}}",
        vla_cpp_size(keys, "action.num_actions_chunk"));
    vla_cpp_copy(json_field(config, "vision_config"), keys, tower);
    vla_cpp_copy(json_field(config, "text_config"), keys, text);
    vla_cpp_copy(json_field(config, "token_ids"), keys, tokens);
    return config;
}

static void add_step(Import *import, const char *projection, float step)
{
    if (!(step > 0 && isfinite(step)))
        error_set(import->error, SINEW_BAD_FILE, "%s: the weight for %s has a scale of %g",
                  import->path, projection, (double)step);

    Path name = path_format("%s." BITNET_STEP, projection);
    float *stored = import_floats(import, &import->weights, name.text, SHAPE(1));
    if (stored)
        *stored = step;
}

/* Projections of one shape, which a packed file stacks under the name `stored`. */
typedef struct {
    const char *stored, *names[2];
    size_t outputs, inputs;
} Stack;

static void take_packed(Import *import, const char *layer, Stack stack)
{
    size_t count = stack.names[1] ? 2 : 1;
    Tensor codes = import_take(import, path_format("%s%s.weight", layer, stack.stored).text);
    Tensor scales = import_take(import, path_format("%s%s.scale", layer, stack.stored).text);
    if (failed(import->error))
        return;

    size_t padded = round_up(stack.inputs, TERNARY_TILE_COLUMNS);
    size_t bytes = element_bytes(ELEMENT_TERNARY, size_product(stack.outputs, padded));
    if (strcmp(codes.type_name, "I8") != 0 || stack.outputs % TERNARY_TILE_ROWS != 0 ||
        shape_elements(codes.shape) != size_product(count, bytes) || scales.type != ELEMENT_F32 ||
        shape_elements(scales.shape) != count) {
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: the tensor for %s is %s of shape [%s], but %zu x %zu ternary weights take "
                  "%zu of I8, in whole tiles and with F32 scales",
                  import->path, codes.name, codes.type_name, shape_listing(codes.shape).text,
                  count * stack.outputs, stack.inputs, count * bytes);
        return;
    }

    float steps[2];
    tensor_read(&scales, steps);
    Matrix *tiles = region_allocate(&import->region, count, sizeof *tiles, import->error);
    for (size_t i = 0; tiles && i < count; i++) {
        const uint8_t *start = (const uint8_t *)codes.data + i * bytes;
        tiles[i] = matrix_dense(ELEMENT_TERNARY, start, stack.outputs, stack.inputs);
        tiles[i].row_step = padded;

        Path name = path_format("%s%s", layer, stack.names[i]);
        import_tensor(import, &import->weights, path_format("%s.weight", name.text).text,
                      (Tensor){.type = ELEMENT_TERNARY,
                               .type_name = codes.type_name,
                               .shape = SHAPE(stack.outputs, stack.inputs),
                               .data = start,
                               .rows = &tiles[i]});
        add_step(import, name.text, steps[i]);
    }
}

/* Every value but the zeros has the size of the step, so one row tells it. NaN if that row is not
 * ternary. */
static float step_of_rounded(const Matrix *weight, float *row)
{
    float step = 0;
    for (size_t index = 0; step == 0 && index < weight->rows; index++) {
        matrix_read_row(weight, index, row);
        step = largest_magnitude(row, weight->columns);
    }

    for (size_t i = 0; step > 0 && i < weight->columns; i++)
        if (fabsf(row[i] / step - rintf(row[i] / step)) > MOST_LEVEL_ERROR)
            return NAN;
    return step == 0 ? TERNARY_FLOOR : step;
}

static void take_unpacked(Import *import, const char *projection)
{
    Path name = path_format("%s.weight", projection);
    Tensor tensor = import_take(import, name.text);
    Matrix weight = tensor_matrix(&tensor);
    float *row = region_allocate(&import->region, weight.columns, sizeof *row, import->error);
    if (failed(import->error) || !row)
        return;

    float step = element_is_real(tensor.type) ? step_of_rounded(&weight, row) : NAN;
    if (isnan(step))
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: the tensor for %s is neither ternary nor marked by bitvla.quant.int2_packed",
                  import->path, name.text);
    import_tensor(import, &import->weights, name.text, tensor);
    add_step(import, projection, step);
}

/* A stack without a name ends the list. */
static void take_layers(Import *import, const char *list, size_t layers, const Stack *stacks,
                        bool is_packed)
{
    for (size_t index = 0; index < layers && !failed(import->error); index++) {
        Path layer = path_format("%s.%zu.", list, index);
        for (const Stack *stack = stacks; stack->stored; stack++) {
            if (is_packed)
                take_packed(import, layer.text, *stack);
            for (size_t i = 0; !is_packed && i < 2 && stack->names[i]; i++)
                take_unpacked(import, path_format("%s%s", layer.text, stack->names[i]).text);
        }
    }
}

static Stack single(const char *name, size_t outputs, size_t inputs)
{
    return (Stack){name, {name}, outputs, inputs};
}

static void take_ternary_weights(Import *import, const BitVlaConfig *c, bool is_packed)
{
    size_t width = c->tower.width;
    const Stack tower[] = {single("self_attn.q_proj", width, width),
                           single("self_attn.k_proj", width, width),
                           single("self_attn.v_proj", width, width),
                           single("self_attn.out_proj", width, width),
                           single("mlp.fc1", c->tower.hidden, width),
                           single("mlp.fc2", width, c->tower.hidden),
                           {0}};
    take_layers(import, TOWER "encoder.layers", c->tower.layers, tower, is_packed);

    width = c->block.width;
    size_t keys = c->block.key_heads * c->block.head_size;
    const Stack decoder[] = {
        single("self_attn.q_proj", width, width),
        single("self_attn.k_proj", keys, width),
        single("self_attn.v_proj", keys, width),
        single("self_attn.o_proj", width, width),
        {"ffn_gate_up", {"mlp.gate_proj", "mlp.up_proj"}, c->block.hidden, width},
        single("mlp.down_proj", width, c->block.hidden),
        {0}};
    take_layers(import, DECODER "layers", c->layers, decoder, is_packed);
}

void import_bitvla_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, "bitvla");
    import_tensors(import, import->file->tensors, RULES);
    vla_cpp_document(import, keys, "statistics_json", DATASET_STATISTICS);
    vla_cpp_document(import, keys, "preprocessor_config_json", PRISMATIC_PROCESSOR);
    BitVlaConfig c = read_bitvla_config(write_config(import, keys));

    size_t patch = c.tower.patch_size;
    import_reshape(import, TOWER "embeddings.patch_embedding.weight",
                   SHAPE(c.tower.width, COLOURS, patch, patch));
    take_ternary_weights(import, &c, json_integer(gguf_key(keys, "quant.int2_packed"), 0, 0, 1));
}
