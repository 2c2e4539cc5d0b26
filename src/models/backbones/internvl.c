/*     for each picture:  its tokens = projector(shuffle(ViT(picture)))     1,024 patches to 256
 *     rows = norm(decoder(the prompt's embeddings, with those in place of its picture tokens))
 *
 * Upstream masks the picture tokens of an empty view. Here they are left out, with their tower,
 * but the tokens after them keep their positions. A policy that reads the masked rows gets them
 * from `fillers`: the padding's embedding and a black picture's tokens, or what the decoder makes
 * of those. */
#include "models/backbones/internvl.h"

#include "models/shared/decoders.h"
#include "models/shared/image_processor.h"
#include "nn/layers.h"

#define PROJECTOR_EPSILON 1e-5f
#define FUSED_HEADS "attention.qkv" /* as OpenGVLab's own code has them */

static const VitNames TOWER_NAMES = {
    .layers = "encoder.layer",
    .attention_norm = "layernorm_before",
    .mlp_norm = "layernorm_after",
    .heads = {"attention.q_proj", "attention.k_proj", "attention.v_proj"},
    .head_norms = {"attention.q_norm", "attention.k_norm"},
    .output = "attention.projection_layer",
    .mlp_in = "mlp.fc1",
    .mlp_out = "mlp.fc2",
    .attention_gain = "lambda_1",
    .mlp_gain = "lambda_2"};

/* The class token's row comes first. */
static Value tower(Scope vlm, const InternVlConfig *c, Value pixels)
{
    Scope s = scope(vlm, "vision_tower");
    Graph *g = s.graph;
    const VitConfig *t = &c->tower;
    Scope own = scope(s, "embeddings");
    Value x = vit_patches(scope(own, "patch_embeddings.projection"), t, pixels);
    x = concatenate(g, parameter(own, "cls_token", SHAPE(1, 1, t->width)), x);

    Shape table = SHAPE(1, 1 + t->side * t->side, t->width);
    if (c->has_positions)
        x = add(g, x, parameter_layer(own, "position_embeddings", table, 0));
    ignore_parameters(own, "mask_token");

    VitNames names = TOWER_NAMES;
    if (has_parameter(scope(s, "%s.0", names.layers), FUSED_HEADS ".weight"))
        names.fused_heads = FUSED_HEADS;
    x = vit_layers(s, t, &names, (Span){0, c->read_layers}, x, NO_VALUE);
    if (c->ends_with_norm)
        return layer_norm(scope(s, "layernorm"), x, t->epsilon);

    ignore_layers(scope(s, "%s", names.layers), c->read_layers, t->layers);
    ignore_parameters(s, "layernorm.");
    return x;
}

static Value picture_tokens(Scope s, const InternVlConfig *c, Value x)
{
    Graph *g = s.graph;
    size_t side = c->tower.side;
    x = pixel_shuffle(g, take_rows(g, x, (Span){1, side * side}), side, c->shuffle_factor);

    Scope projector = scope(s, "multi_modal_projector");
    x = layer_norm(scope(projector, "layer_norm"), x, PROJECTOR_EPSILON);
    x = linear(scope(projector, "linear_1"), x, c->text.block.width);
    x = activate(g, c->projector_activation, x);
    return linear(scope(projector, "linear_2"), x, c->text.block.width);
}

/* `pixels` is a black picture, or NO_VALUE if no view can be empty. */
static Value make_fillers(const InternVl *vlm, Scope s, Value table, Value pixels)
{
    const InternVlConfig *c = &vlm->config;
    Value x = slice_rows(s.graph, table, (Span){(size_t)vlm->pad_token, 1});
    if (pixels.id)
        x = concatenate(s.graph, x, picture_tokens(s, c, tower(s, c, pixels)));
    if (vlm->masked == MASKED_ATTEND)
        return x;

    Scope body = scope(s, "language_model");
    for (size_t layer = 0; layer < c->text.layers; layer++)
        x = decoder_mlp(scope(body, "layers.%zu", layer), &c->text.block, x);
    return decoder_norm(scope(body, "norm"), &c->text.block, x);
}

static Value decode(const InternVl *vlm, Scope s, Value fillers)
{
    Graph *g = s.graph;
    const LlamaConfig *c = &vlm->config.text;
    Value text = slot_read(g, vlm->text);
    Value x = concatenate(g, text, slot_read(g, vlm->pictures));
    if (vlm->masked == MASKED_ATTEND)
        x = concatenate(g, x, fillers);
    x = tap(g, "prefix", gather(g, x, slot_read(g, vlm->order)));

    Positions positions = {.rotations = slot_read(g, vlm->rotations)};
    positions.visible = slot_read(g, vlm->visible);
    Value wanted = vlm->keeps_only_last_row ? slot_read(g, vlm->last_row) : NO_VALUE;
    x = decoder_layers(s, &c->block, c->layers, x, positions, wanted);
    x = decoder_norm(scope(s, "norm"), &c->block, x);
    if (vlm->masked == MASKED_SKIP_ATTENTION)
        x = concatenate(g, x, fillers);
    if (vlm->masked != MASKED_DROPPED)
        x = gather(g, x, slot_read(g, vlm->places));
    return tap(g, "backbone", x);
}

Value build_internvl(InternVl *vlm, Scope s)
{
    Graph *g = s.graph;
    const LlamaConfig *text = &vlm->config.text;
    fill_scaled_levels(&IMAGENET_PIXELS, &vlm->levels);
    vlm->pixels = slot_declare(g, "frame", COLOURS);
    vlm->pictures = slot_declare(g, "image tokens", text->block.width);
    vlm->tokens = slot_declare(g, "tokens", 1);
    vlm->text = slot_declare(g, "text embeddings", text->block.width);
    vlm->order = slot_declare(g, "rows of the prompt", 1);
    vlm->rotations = slot_declare(g, "rotations", text->block.head_size);
    vlm->visible = slot_declare(g, "visible keys", 2);
    vlm->last_row = slot_declare(g, "last row", 1);
    vlm->new_fillers = slot_declare(g, "new fillers", text->block.width);
    vlm->fillers = slot_declare(g, "fillers", text->block.width);
    vlm->places = slot_declare(g, "rows of the padded prompt", 1);

    vlm->camera_stage = stage_begin(g, "camera");
    Value pixels = tap(g, "pixels", slot_read(g, vlm->pixels));
    Value patches = tap(g, "tower", tower(s, &vlm->config, pixels));
    slot_append(g, vlm->pictures, picture_tokens(s, &vlm->config, patches));

    Scope body = scope(s, "language_model");
    Value table =
        parameter(body, "embed_tokens.weight", SHAPE(text->vocabulary, text->block.width));
    vlm->embedding_stage = stage_begin(g, "embedding");
    slot_append(g, vlm->text, gather(g, table, tap(g, "tokens", slot_read(g, vlm->tokens))));

    if (vlm->has_empty_views) {
        vlm->filler_stage = stage_begin(g, "empty view");
        slot_append(g, vlm->new_fillers, make_fillers(vlm, s, table, slot_read(g, vlm->pixels)));
    }

    vlm->stage = stage_begin(g, "policy");
    Value fillers = NO_VALUE;
    if (vlm->masked != MASKED_DROPPED)
        fillers = vlm->has_empty_views ? slot_read(g, vlm->fillers)
                                       : make_fillers(vlm, s, table, NO_VALUE);
    return decode(vlm, body, fillers);
}
