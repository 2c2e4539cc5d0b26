/* The converter keeps LeRobot's config, but it folds the batch norms and the latent's projection,
 * and cuts each attention's input projection in three. */
#include "models/policies/act/gguf.h"

#include <string.h>

#include "base/strings.h"
#include "models/import/vla_cpp_lerobot.h"
#include "nn/layers.h"
#include "nn/resnet.h"

#define LATENT "model.encoder_latent_input_proj."
#define PICTURE_PROJECTION "model.encoder_img_feat_input_proj.weight"

enum {
    MAX_LATENT_SIZE = 4096 /* no tensor of the file confirms it */
};

/* A folded convolution's bias becomes that of a norm which does nothing else. */
static const NameRule RESNET_BLOCK[] = {{"conv#.bias", "bn#.bias", NULL},
                                        {"down.bias", "downsample.1.bias", NULL},
                                        {"down.", "downsample.0.", NULL},
                                        {0}};

static const NameRule LAYER[] = {{"attn_o.", "self_attn.out_proj.", NULL},
                                 {"attn_", "self_attn.", NULL},
                                 {"cross_o.", "multihead_attn.out_proj.", NULL},
                                 {"cross_", "multihead_attn.", NULL},
                                 {"fc#.", "linear#.", NULL},
                                 {"ln#.", "norm#.", NULL},
                                 {0}};

static const NameRule NAMES[] = {{"bb.layer#.#.", "model.backbone.layer#.#.", RESNET_BLOCK},
                                 {"bb.", "model.backbone.", RESNET_BLOCK},
                                 {"enc.blk.#.", "model.encoder.layers.#.", LAYER},
                                 {"enc.", "model.encoder.", NULL},
                                 {"dec.blk.#.", "model.decoder.layers.#.", LAYER},
                                 {"dec.pos", "model.decoder_pos_embed.weight", NULL},
                                 {"dec.", "model.decoder.", NULL},
                                 {"latent_tok", LATENT "bias", NULL},
                                 {"pos_1d", "model.encoder_1d_feature_pos_embed.weight", NULL},
                                 {"state_proj.", "model.encoder_robot_state_input_proj.", NULL},
                                 {"img_proj.", "model.encoder_img_feat_input_proj.", NULL},
                                 {"action_head.", "model.action_head.", NULL},
                                 {"image_", NULL, NULL},
                                 {"state_", NULL, NULL},
                                 {"action_", NULL, NULL},
                                 {0}};

static void add_filled(Import *import, const char *scope, const char *name, Shape shape,
                       float value)
{
    float *values =
        import_floats(import, &import->weights, path_format("%s%s", scope, name).text, shape);
    for (size_t i = 0; values && i < shape_elements(shape); i++)
        values[i] = value;
}

static void complete_norm(Import *import, const char *scope, Shape shape)
{
    add_filled(import, scope, "weight", shape, 1);
    add_filled(import, scope, "running_mean", shape, 0);
    add_filled(import, scope, "running_var", shape, 1 - RESNET_EPSILON);
}

/* The bytes are joined as they are, so quantised rows stay so. */
static void stack_projections(Import *import, const char *scope, const char *kind)
{
    Tensor parts[HEAD_KINDS];
    for (size_t i = 0; i < HEAD_KINDS; i++) {
        parts[i] = import_take(import, path_format("%s%c.%s", scope, "qkv"[i], kind).text);
        if (parts[i].type != parts[0].type || !element_is_real(parts[i].type) ||
            !shapes_equal(parts[i].shape, parts[0].shape))
            error_set(import->error, SINEW_BAD_FILE,
                      "%s: the queries, keys and values of %s* must have one type and shape",
                      import->path, scope);
    }
    if (failed(import->error))
        return;

    Tensor whole = parts[0];
    size_t size = element_bytes(whole.type, shape_elements(whole.shape));
    uint8_t *bytes = region_allocate(&import->region, HEAD_KINDS, size, import->error);
    for (size_t i = 0; bytes && i < HEAD_KINDS; i++)
        memcpy(bytes + i * size, parts[i].data, size);

    whole.data = bytes;
    whole.shape.sides[0] *= HEAD_KINDS;
    import_tensor(import, &import->weights, path_format("%sin_proj_%s", scope, kind).text, whole);
}

/* A convolution takes no quantised weight. */
static void restore_picture_projection(Import *import)
{
    Tensor flat = import_take(import, PICTURE_PROJECTION);
    if (failed(import->error) || flat.shape.rank != 2 || !element_is_real(flat.type)) {
        error_set(import->error, SINEW_BAD_FILE, "%s: tensor img_proj.weight must be a matrix",
                  import->path);
        return;
    }

    Shape shape = SHAPE(flat.shape.sides[0], flat.shape.sides[1], 1, 1);
    float *values = import_floats(import, &import->weights, PICTURE_PROJECTION, shape);
    if (values)
        tensor_read(&flat, values);
}

static Path without_end(const char *name, const char *end)
{
    return path_format("%.*s", (int)(strlen(name) - strlen(end)), name);
}

static void take_weights(Import *import, Json config)
{
    import_tensors(import, import->file->tensors, NAMES);
    const TensorSet *weights = &import->weights.set;
    for (size_t i = 0, count = weights->count; i < count; i++) {
        Tensor tensor = weights->tensors[i];
        if (starts_with(tensor.name, "model.backbone.") && ends_with(tensor.name, ".bias"))
            complete_norm(import, without_end(tensor.name, "bias").text, tensor.shape);
    }

    /* Taking a tensor moves the last one into its place, so this starts from the end. */
    for (size_t i = weights->count; i-- > 0;) {
        const char *name = i < weights->count ? weights->tensors[i].name : "";
        if (ends_with(name, "attn.q.weight")) {
            stack_projections(import, without_end(name, "q.weight").text, "weight");
            stack_projections(import, without_end(name, "q.weight").text, "bias");
        }
    }

    size_t width = imported_shape(import, LATENT "bias").sides[0];
    size_t latent = read_count(json_field(config, "latent_dim"), 32, MAX_LATENT_SIZE);
    import_floats(import, &import->weights, LATENT "weight", SHAPE(width, latent));
    restore_picture_projection(import);
}

/* Each camera has a row, in the order of the key `cameras`. */
static void take_picture_statistics(Import *import, Json cameras, const char *statistic)
{
    Tensor all = vla_cpp_tensor(import, path_format("image_%s", statistic).text,
                                SHAPE(json_length(cameras), COLOURS));
    for (size_t i = 0; i < json_length(cameras); i++) {
        Path name = path_format("%.300s.%s", json_text(json_item(cameras, i), ""), statistic);
        import_tensor(import, &import->statistics, name.text,
                      import_rows(import, all, (Span){i, 1}));
    }
}

void import_act_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, "act");
    Json config = vla_cpp_document(import, keys, "config_json", "config.json");
    json_required(config, "type");
    take_weights(import, config);
    if (vla_cpp_take_base(import, "act", vla_cpp_size(keys, "chunk_size")))
        return;

    take_picture_statistics(import, gguf_required(keys, "cameras"), "mean");
    take_picture_statistics(import, gguf_required(keys, "cameras"), "std");
    vla_cpp_statistics(import, config, "mean", "std");
    vla_cpp_processors(import, config, (Json){0}, "");
}
