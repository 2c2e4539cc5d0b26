#include "nn/vit.h"

#include "nn/layers.h"

/* transformers uses this whatever the config says. */
#define HEAD_NORM_EPSILON 1e-6f

static const VitNames SIGLIP_NAMES = {
    .layers = "encoder.layers",
    .attention_norm = "layer_norm1",
    .mlp_norm = "layer_norm2",
    .heads = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
    .output = "self_attn.out_proj",
    .mlp_in = "mlp.fc1",
    .mlp_out = "mlp.fc2"};

static Window patch_window(const VitConfig *c)
{
    return (Window){c->patch_size, c->patch_size, 0, 1};
}

Value vit_patches(Scope s, const VitConfig *c, Value pixels)
{
    return biased(s, conv_unbiased(s, pixels, c->width, patch_window(c)));
}

static Value layer_linear(Scope s, const VitConfig *c, const char *name, Value x, size_t outputs)
{
    return (c->project ? c->project : linear)(scope(s, "%s", name), x, outputs);
}

static Value project_heads(Scope s, const VitConfig *c, const VitNames *names, HeadKind kind,
                           Value x)
{
    if (names->fused_heads)
        return stacked_linear(scope(s, "%s", names->fused_heads), "weight", "bias", kind, x);

    if (c->lacks_head_bias || (c->lacks_key_bias && kind == KEYS))
        return linear_unbiased(scope(s, "%s", names->heads[kind]), x, c->width);
    return layer_linear(s, c, names->heads[kind], x, c->width);
}

static Value attend(Scope s, const VitConfig *c, const VitNames *names, Value x, Value rotations,
                    Value visible)
{
    Value heads[HEAD_KINDS];
    for (HeadKind kind = 0; kind < HEAD_KINDS; kind++)
        heads[kind] = project_heads(s, c, names, kind, x);

    for (HeadKind kind = QUERIES; kind <= KEYS; kind++) {
        if (c->norms_queries && names->head_norms[kind])
            heads[kind] =
                rms_norm(scope(s, "%s", names->head_norms[kind]), heads[kind], HEAD_NORM_EPSILON);
        if (rotations.id)
            heads[kind] = rope(s.graph, heads[kind], rotations, PAIR_HALVES);
    }

    x = attention(s.graph, heads[QUERIES], heads[KEYS], heads[VALUES], visible,
                  c->width / c->heads);
    return layer_linear(s, c, names->output, x, c->width);
}

static Value norm(Scope s, const VitConfig *c, const char *name, Value x)
{
    Scope own = scope(s, "%s", name);
    return c->uses_rms_norm ? rms_norm(own, x, c->epsilon) : layer_norm(own, x, c->epsilon);
}

static Value add_scaled(Scope s, const char *gain, Value x, Value change)
{
    if (gain)
        change = multiply(s.graph, change, parameter(s, gain, SHAPE(channels_of(s.graph, x))));
    return add(s.graph, x, change);
}

static Value modulate(Scope layer, const VitConfig *c, Value x)
{
    Graph *g = layer.graph;
    Value change = multiply(g, x, linear(scope(layer, "scale"), c->film, c->width));
    return add(g, add(g, change, x), linear(scope(layer, "shift"), c->film, c->width));
}

Value vit_layers(Scope s, const VitConfig *c, const VitNames *names, Span layers, Value x,
                 Value rotations)
{
    for (size_t index = layers.first; index < layers.first + layers.count; index++) {
        Scope layer = scope(s, "%s.%zu", names->layers, index);
        Value h = norm(layer, c, names->attention_norm, x);
        h = attend(layer, c, names, h, rotations, NO_VALUE);
        x = add_scaled(layer, names->attention_gain, x, h);
        if (c->film.id)
            x = modulate(layer, c, x);

        h = norm(layer, c, names->mlp_norm, x);
        h = layer_linear(layer, c, names->mlp_in, h, c->hidden);
        h = activate(s.graph, c->activation, h);
        h = layer_linear(layer, c, names->mlp_out, h, c->width);
        x = add_scaled(layer, names->mlp_gain, x, h);
    }
    return x;
}

Value siglip_embed(Scope s, const VitConfig *c, Value pixels, Value places)
{
    Graph *g = s.graph;
    Value table =
        parameter(s, "embeddings.position_embedding.weight", SHAPE(c->side * c->side, c->width));
    Value positions = places.id ? gather(g, table, places) : table;
    return add(g, vit_patches(scope(s, "embeddings.patch_embedding"), c, pixels), positions);
}

Value siglip_layers(Scope s, const VitConfig *c, Span layers, Value x)
{
    return vit_layers(s, c, &SIGLIP_NAMES, layers, x, NO_VALUE);
}

Value siglip_finish(Scope s, const VitConfig *c, size_t first_layer, Value x)
{
    x = siglip_layers(s, c, (Span){first_layer, c->layers - first_layer}, x);
    return layer_norm(scope(s, "post_layernorm"), x, c->epsilon);
}

Value siglip_attend(Scope layer, const VitConfig *c, Value x, Value visible)
{
    Value h = norm(layer, c, SIGLIP_NAMES.attention_norm, x);
    return add(layer.graph, x, attend(layer, c, &SIGLIP_NAMES, h, NO_VALUE, visible));
}

Value vit(Scope s, const VitConfig *c, Value pixels, Value places)
{
    return siglip_finish(s, c, 0, siglip_embed(s, c, pixels, places));
}

Grid vit_grid(const VitConfig *c, Grid frame)
{
    return window_grid(patch_window(c), frame);
}

/* Upstream compares in f32, and a corner that lies on a boundary goes where that rounding says. */
static size_t bucket(size_t patch, size_t patches, size_t side)
{
    float corner = (float)patch * (1.0f / (float)patches);
    double cell = 1.0 / (double)side;

    size_t index = 0;
    while (index + 1 < side && (float)(cell + cell * (double)index) <= corner)
        index++;
    return index;
}

Value bucketed_places(Graph *g, const VitConfig *c, Grid frame)
{
    Grid patches = vit_grid(c, frame);
    float *places = graph_floats(g, grid_rows(patches), 1);
    for (size_t y = 0; places && y < patches.height; y++) {
        size_t first = bucket(y, patches.height, c->side) * c->side;
        for (size_t x = 0; x < patches.width; x++)
            places[y * patches.width + x] = (float)(first + bucket(x, patches.width, c->side));
    }
    return constant_floats(g, places, grid_rows(patches), 1);
}

void fill_squares(Grid patches, size_t factor, float *indices)
{
    for (size_t top = 0; top < patches.height; top += factor)
        for (size_t left = 0; left < patches.width; left += factor)
            for (size_t y = top; y < top + factor; y++)
                for (size_t x = left; x < left + factor; x++)
                    *indices++ = (float)(y * patches.width + x);
}

Value pixel_shuffle(Graph *g, Value patches, size_t side, size_t factor)
{
    float *indices = graph_floats(g, side, side);
    if (indices)
        fill_squares((Grid){side, side}, factor, indices);

    size_t joined = factor * factor;
    return gather(g, patches, constant_floats(g, indices, side * side / joined, joined));
}
