#include "models/shared/expert.h"

#include <math.h>

FlowConfig read_expert_flow(Json config, size_t steps)
{
    Json least = json_field(config, "min_period");
    Json most = json_field(config, "max_period");
    FlowConfig flow = {
        .steps = steps, .min_period = json_number(least, 4e-3), .max_period = json_number(most, 4)};
    if (!(flow.min_period > 0 && flow.max_period > 0))
        json_refuse(flow.min_period > 0 ? most : least, SINEW_BAD_FILE, "it must be above 0");
    return flow;
}

Layout fit_frame(const Picture *picture, Grid canvas, const char *camera, Error *error)
{
    Layout layout = layout_padded(picture, canvas.width, canvas.height);
    layout.gain = 2;
    layout.shift = -1;
    if (layout.width == 0 || layout.height == 0)
        error_set(error, SINEW_BAD_INPUT, "the %zu x %zu frame from %s is too thin to resize",
                  picture->width, picture->height, camera);
    return layout;
}

Value to_embedding_scale(Graph *g, Value x)
{
    return scale(g, x, (float)sqrt((double)channels_of(g, x)));
}

void cache_prefix(Scope s, const DecoderConfig *c, size_t layers, Value x, Positions positions,
                  KeyValues *caches)
{
    Graph *g = s.graph;
    tap(g, "prefix", x);
    for (size_t layer = 0; layer < layers; layer++) {
        x = decoder_block(scope(s, "layers.%zu", layer), c, x, positions, &caches[layer]);
        if (layer + 1 == layers) {
            tap(g, "prefix_keys", caches[layer].keys);
            tap(g, "prefix_values", caches[layer].values);
        }
    }
    ignore_parameters(s, "norm.");
}
