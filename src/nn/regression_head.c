#include "nn/regression_head.h"

#include "nn/layers.h"

#define NORM_EPSILON 1e-5f

static Value stored_linear(Scope s, Value x)
{
    return linear(s, x, parameter_shape(s, "weight").sides[0]);
}

Value regression_entry(Scope s, Value x)
{
    x = layer_norm(scope(s, "layer_norm1"), x, NORM_EPSILON);
    return activate(s.graph, MAP_RELU, stored_linear(scope(s, "fc1"), x));
}

Value regression_exit(Scope s, Value x, size_t action_size)
{
    x = layer_norm(scope(s, "layer_norm2"), x, NORM_EPSILON);
    return linear(scope(s, "fc2"), x, action_size);
}

Value regression_head(Scope s, Value x, size_t action_size)
{
    Graph *g = s.graph;
    x = regression_entry(s, reshape(g, x, size_product(action_size, channels_of(g, x))));

    for (size_t index = 0;; index++) {
        Scope block = scope(s, "mlp_resnet_blocks.%zu.ffn", index);
        if (!has_parameter(block, "0.weight"))
            return regression_exit(s, x, action_size);

        Value h = layer_norm(scope(block, "0"), x, NORM_EPSILON);
        x = add(g, x, activate(g, MAP_RELU, linear(scope(block, "1"), h, channels_of(g, x))));
    }
}

Value project_state(Scope s, Value state, size_t width)
{
    Value x = activate(s.graph, MAP_GELU, stored_linear(scope(s, "fc1"), state));
    return linear(scope(s, "fc2"), x, width);
}
