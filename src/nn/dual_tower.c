#include "nn/dual_tower.h"

#include "nn/dino.h"
#include "nn/layers.h"

Scope tower_scope(Scope s, size_t tower)
{
    return scope(s, "vision_backbone.%sfeaturizer", tower > 0 ? "fused_" : "");
}

static Value standardised(Graph *g, const Tower *tower, Value pixels)
{
    float *shifts = graph_floats(g, 1, TOWER_COLOURS);
    float *gains = graph_floats(g, 1, TOWER_COLOURS);
    for (size_t i = 0; shifts && gains && i < TOWER_COLOURS; i++) {
        shifts[i] = -tower->mean[i];
        gains[i] = 1 / tower->deviation[i];
    }

    pixels = add(g, pixels, constant_floats(g, shifts, 1, TOWER_COLOURS));
    return multiply(g, pixels, constant_floats(g, gains, 1, TOWER_COLOURS));
}

static DinoTokens run_tower(Scope root, const DualTower *c, size_t index, Value pixels)
{
    const Tower *tower = &c->towers[index];
    Scope s = tower_scope(root, index);
    ignore_parameters(scope(s, "blocks.%zu", tower->vit.layers), "");
    ignore_parameters(s, "norm.");
    ignore_parameters(s, "attn_pool.");

    pixels = standardised(s.graph, tower, pixels);
    return dino(s, &tower->vit, index == 0 ? tap(s.graph, "pixels", pixels) : pixels);
}

static size_t common_divisor(size_t a, size_t b)
{
    while (b > 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The rows of both towers are cut into equal pieces, and one gather puts each patch's together. */
static Value join_patches(Graph *g, const DualTower *c, const DinoTokens *tokens)
{
    size_t piece = 0;
    size_t width = 0;
    for (size_t i = 0; i < c->count; i++) {
        piece = common_divisor(c->towers[i].vit.width, piece);
        width += c->towers[i].vit.width;
    }
    if (piece == 0)
        return NO_VALUE;

    size_t patches = c->towers[0].vit.side * c->towers[0].vit.side;
    size_t columns = width / piece;
    float *indices = graph_floats(g, patches, columns);
    Value pieces = NO_VALUE;
    for (size_t i = 0, column = 0, next = 0; indices && i < c->count; i++) {
        size_t own = c->towers[i].vit.width / piece;
        next += tokens[i].first_patch * own;
        for (size_t patch = 0; patch < patches; patch++)
            for (size_t part = 0; part < own; part++)
                indices[patch * columns + column + part] = (float)next++;

        column += own;
        pieces = concatenate(g, pieces, reshape(g, tokens[i].rows, piece));
    }
    return gather(g, pieces, constant_floats(g, indices, patches, columns));
}

/* A lone tower's projector has two layers, and a pair's has three. */
static Value projector(Scope s, size_t layers, Value x, size_t width)
{
    for (size_t layer = 1; layer < layers; layer++) {
        Scope own = scope(s, "fc%zu", layer);
        x = activate(s.graph, MAP_GELU, linear(own, x, parameter_shape(own, "weight").sides[0]));
    }
    return linear(scope(s, "fc%zu", layers), x, width);
}

Value dual_tower(Scope s, const DualTower *c, Value pixels, size_t width)
{
    Graph *g = s.graph;
    DinoTokens tokens[MAX_TOWERS] = {0};
    for (size_t i = 0; i < c->count; i++)
        tokens[i] = run_tower(s, c, i, pixels);

    Value x = tap(g, "tower", join_patches(g, c, tokens));
    return tap(g, "image_tokens", projector(scope(s, "projector"), c->count + 1, x, width));
}
