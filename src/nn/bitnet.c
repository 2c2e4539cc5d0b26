#include "nn/bitnet.h"

#include "base/strings.h"
#include "nn/layers.h"

/* The first projection of each of a layer's inputs, and that input's name. */
typedef struct {
    const char *projection, *name;
} Reader;

enum {
    LAYER_INPUTS = 4
};

static Value bitnet_linear(Scope s, const Reader *readers, Value x, size_t outputs)
{
    Graph *g = s.graph;
    for (size_t i = 0; i < LAYER_INPUTS; i++)
        if (ends_with(s.prefix, readers[i].projection))
            tap_unrounded(g, readers[i].name, x);

    const float *step = has_parameter(s, BITNET_STEP) ? parameter_values(s, BITNET_STEP, 1) : NULL;
    Value weight = parameter(s, "weight", SHAPE(outputs, channels_of(g, x)));
    return project_ternary(g, x, weight, step ? *step : 0);
}

Value bitnet_tower_linear(Scope s, Value x, size_t outputs)
{
    static const Reader readers[LAYER_INPUTS] = {{"q_proj", "unrounded.tower_heads"},
                                                 {"out_proj", "unrounded.tower_mixture"},
                                                 {"fc1", "unrounded.tower_mlp"},
                                                 {"fc2", "unrounded.tower_hidden"}};
    return biased(s, bitnet_linear(s, readers, x, outputs));
}

Value bitnet_decoder_linear(Scope s, Value x, size_t outputs)
{
    static const Reader readers[LAYER_INPUTS] = {{"k_proj", "unrounded.heads"},
                                                 {"o_proj", "unrounded.mixture"},
                                                 {"gate_proj", "unrounded.mlp"},
                                                 {"down_proj", "unrounded.hidden"}};
    return bitnet_linear(s, readers, x, outputs);
}
