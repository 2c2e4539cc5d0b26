#include "nn/resnet.h"

#include <string.h>

#include "nn/layers.h"

enum {
    STEM_CHANNELS = 64,
    BOTTLENECK_EXPANSION = 4,
    GROUP_CHANNELS = 16,
    FIRST_LAYER_NUMBER = 4 /* after the stem's convolution, norm, ReLU and pool */
};

bool resnet_named(const char *name, ResnetConfig *config)
{
    static const struct {
        const char *name;
        ResnetConfig config;
    } variants[] = {{"resnet18", {.blocks = {2, 2, 2, 2}}},
                    {"resnet34", {.blocks = {3, 4, 6, 3}}},
                    {"resnet50", {.blocks = {3, 4, 6, 3}, .has_bottlenecks = true}},
                    {"resnet101", {.blocks = {3, 4, 23, 3}, .has_bottlenecks = true}},
                    {"resnet152", {.blocks = {3, 8, 36, 3}, .has_bottlenecks = true}}};

    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        if (strcmp(name, variants[i].name) == 0) {
            *config = variants[i].config;
            return true;
        }
    }
    return false;
}

static Window centred(size_t size, size_t stride, size_t dilation)
{
    return (Window){size, stride, size / 2 * dilation, dilation};
}

static Value norm(Scope s, const ResnetConfig *c, Value x)
{
    if (c->has_group_norm)
        return group_norm(s, x, channels_of(s.graph, x) / GROUP_CHANNELS, RESNET_EPSILON);
    return batch_norm(s, x, RESNET_EPSILON);
}

static Value conv_and_norm(Scope s, const ResnetConfig *c, int number, Value x, size_t outputs,
                           Window window)
{
    x = conv_unbiased(scope(s, "conv%d", number), x, outputs, window);
    return norm(scope(s, "bn%d", number), c, x);
}

static Value block(Scope s, const ResnetConfig *c, Value x, size_t width, Window window)
{
    Graph *g = s.graph;
    size_t outputs = c->has_bottlenecks ? width * BOTTLENECK_EXPANSION : width;

    Value skip = x;
    if (window.stride != 1 || channels_of(g, x) != outputs) {
        skip = conv_unbiased(scope(s, "downsample.0"), x, outputs, centred(1, window.stride, 1));
        skip = norm(scope(s, "downsample.1"), c, skip);
    }

    if (c->has_bottlenecks) {
        x = activate(g, MAP_RELU, conv_and_norm(s, c, 1, x, width, centred(1, 1, 1)));
        x = activate(g, MAP_RELU, conv_and_norm(s, c, 2, x, width, window));
        x = conv_and_norm(s, c, 3, x, outputs, centred(1, 1, 1));
    } else {
        x = activate(g, MAP_RELU, conv_and_norm(s, c, 1, x, width, window));
        x = conv_and_norm(s, c, 2, x, outputs, centred(3, 1, 1));
    }
    return activate(g, MAP_RELU, add(g, x, skip));
}

Value resnet(Scope s, const ResnetConfig *c, Value pixels)
{
    Graph *g = s.graph;
    bool is_numbered = c->has_numbered_parts;
    Value x = conv_unbiased(scope(s, is_numbered ? "0" : "conv1"), pixels, STEM_CHANNELS,
                            centred(7, 2, 1));
    x = activate(g, MAP_RELU, norm(scope(s, is_numbered ? "1" : "bn1"), c, x));
    x = max_pool(g, x, centred(3, 2, 1));

    for (size_t layer = 0; layer < COUNT_OF(c->blocks); layer++) {
        Scope blocks = is_numbered ? scope(s, "%zu", FIRST_LAYER_NUMBER + layer)
                                   : scope(s, "layer%zu", layer + 1);
        bool dilates = c->dilates_last_layer && layer + 1 == COUNT_OF(c->blocks);
        for (size_t index = 0; index < c->blocks[layer]; index++) {
            size_t stride = index == 0 && layer > 0 && !dilates ? 2 : 1;
            size_t dilation = index > 0 && dilates ? 2 : 1;
            x = block(scope(blocks, "%zu", index), c, x, (size_t)STEM_CHANNELS << layer,
                      centred(3, stride, dilation));
        }
    }
    return x;
}

Grid resnet_grid(const ResnetConfig *c, Grid frame)
{
    size_t stride = c->dilates_last_layer ? 16 : 32;
    return (Grid){divide_up(frame.height, stride), divide_up(frame.width, stride)};
}
