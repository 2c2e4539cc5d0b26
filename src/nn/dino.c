#include "nn/dino.h"

static const VitNames TIMM_NAMES = {.layers = "blocks",
                                    .attention_norm = "norm1",
                                    .mlp_norm = "norm2",
                                    .fused_heads = "attn.qkv",
                                    .output = "attn.proj",
                                    .mlp_in = "mlp.fc1",
                                    .mlp_out = "mlp.fc2"};

void measure_dino(Scope s, VitConfig *c)
{
    Shape patch = parameter_shape(s, "patch_embed.proj.weight");
    c->width = patch.sides[0];
    c->patch_size = patch.sides[2];
    c->hidden = parameter_shape(s, "blocks.0.mlp.fc1.weight").sides[0];

    c->layers = 0;
    while (has_parameter(scope(s, "blocks.%zu", c->layers), "norm1.weight"))
        c->layers++;
}

static size_t stored_rows(Scope s, const char *name)
{
    return has_parameter(s, name) ? parameter_shape(s, name).sides[1] : 0;
}

static Value stored_tokens(Scope s, const VitConfig *c, const char *name, size_t rows)
{
    return rows > 0 ? parameter_layer(s, name, SHAPE(1, rows, c->width), 0) : NO_VALUE;
}

static DinoTokens embed(Scope s, const VitConfig *c, Value pixels)
{
    Graph *g = s.graph;
    size_t classes = stored_rows(s, "cls_token");
    size_t registers = stored_rows(s, "reg_token");
    Value extra = stored_tokens(s, c, "cls_token", classes);
    extra = concatenate(g, extra, stored_tokens(s, c, "reg_token", registers));

    /* With registers, timm's table has no rows for the extra tokens. */
    size_t placed = registers > 0 ? 0 : classes;
    Span patches = {placed, c->side * c->side};
    Value table = stored_tokens(s, c, "pos_embed", placed + patches.count);
    if (placed > 0)
        extra = add(g, extra, slice_rows(g, table, (Span){0, placed}));

    Value x = vit_patches(scope(s, "patch_embed.proj"), c, pixels);
    x = add(g, x, slice_rows(g, table, patches));
    return (DinoTokens){concatenate(g, extra, x), classes + registers};
}

DinoTokens dino(Scope s, const VitConfig *c, Value pixels)
{
    /* timm calls these gamma, a name that transformers would change as it loads them. */
    VitNames names = TIMM_NAMES;
    if (has_parameter(s, "blocks.0.ls1.scale_factor")) {
        names.attention_gain = "ls1.scale_factor";
        names.mlp_gain = "ls2.scale_factor";
    }

    DinoTokens x = embed(s, c, pixels);
    x.rows = vit_layers(s, c, &names, (Span){0, c->layers}, x.rows, NO_VALUE);
    return x;
}
