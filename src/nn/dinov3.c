#include "nn/dinov3.h"

#include "base/elementary.h"
#include "nn/layers.h"

#define REGISTERS "embeddings.register_tokens"

static const VitNames NAMES = {
    .layers = "layer",
    .attention_norm = "norm1",
    .mlp_norm = "norm2",
    .heads = {"attention.q_proj", "attention.k_proj", "attention.v_proj"},
    .output = "attention.o_proj",
    .mlp_in = "mlp.up_proj",
    .mlp_out = "mlp.down_proj",
    .attention_gain = "layer_scale1.lambda1",
    .mlp_gain = "layer_scale2.lambda1"};

/* transformers 5 holds the layers one module further in. */
static Scope encoder_of(Scope s)
{
    return has_parameter(s, "model.layer.0.norm1.weight") ? scope(s, "model") : s;
}

void measure_dinov3(Scope s, Dinov3Config *c)
{
    Shape patch = parameter_shape(s, "embeddings.patch_embeddings.weight");
    c->vit.width = patch.sides[0];
    c->vit.patch_size = patch.sides[2];
    c->registers = has_parameter(s, REGISTERS) ? parameter_shape(s, REGISTERS).sides[1] : 0;

    s = encoder_of(s);
    c->vit.hidden = parameter_shape(s, "layer.0.mlp.up_proj.weight").sides[0];
    c->vit.lacks_key_bias = !has_parameter(s, "layer.0.attention.k_proj.bias");
    c->vit.layers = 0;
    while (has_parameter(scope(s, "layer.%zu", c->vit.layers), "norm1.weight"))
        c->vit.layers++;
}

/* Half of a head's pairs turn with the line of a patch's centre, and the rest with its column.
 * Both run from -1 to 1 across the frame. The tokens before the patches do not turn. */
static Value rotations(Graph *g, const Dinov3Config *c, Span patches)
{
    size_t head_size = c->vit.width / c->vit.heads;
    size_t quarter = head_size / 4;
    size_t side = c->vit.side;
    size_t rows = patches.first + patches.count;

    float *table = graph_floats(g, rows, head_size);
    for (size_t pair = 0; table && pair < 2 * quarter; pair++) {
        size_t step = pair < quarter ? pair : pair - quarter;
        double pace = 2 * PI / power(c->rope_base, (double)step / (double)quarter);
        for (size_t row = 0; row < patches.first; row++)
            table[row * head_size + pair] = 1;

        for (size_t patch = 0; patch < patches.count; patch++) {
            size_t cell = pair < quarter ? patch / side : patch % side;
            SineCosine turn = sine_cosine(pace * ((double)(2 * cell + 1) / (double)side - 1));
            float *row = table + (patches.first + patch) * head_size;
            row[pair] = (float)turn.cosine;
            row[2 * quarter + pair] = (float)turn.sine;
        }
    }
    return constant_floats(g, table, rows, head_size);
}

static Value embed(Scope s, const Dinov3Config *c, Value pixels)
{
    Graph *g = s.graph;
    size_t width = c->vit.width;
    ignore_parameters(s, "embeddings.mask_token");

    Value first = parameter(s, "embeddings.cls_token", SHAPE(1, 1, width));
    if (c->registers > 0)
        first =
            concatenate(g, first, parameter_layer(s, REGISTERS, SHAPE(1, c->registers, width), 0));
    else
        ignore_parameters(s, REGISTERS);
    return concatenate(g, first,
                       vit_patches(scope(s, "embeddings.patch_embeddings"), &c->vit, pixels));
}

Value dinov3(Scope s, const Dinov3Config *c, Value pixels)
{
    Graph *g = s.graph;
    VitNames names = NAMES;
    if (c->has_folded_gains)
        names.attention_gain = names.mlp_gain = NULL;

    Span patches = {1 + c->registers, c->vit.side * c->vit.side};
    Value x = embed(s, c, pixels);
    x = vit_layers(encoder_of(s), &c->vit, &names, (Span){0, c->vit.layers}, x,
                   rotations(g, c, patches));
    x = take_rows(g, x, patches);
    return c->lacks_final_norm ? x : layer_norm(scope(s, "norm"), x, c->vit.epsilon);
}
