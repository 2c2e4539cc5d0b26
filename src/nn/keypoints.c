#include "nn/keypoints.h"

enum {
    AXES = 2
};

/* A softmax over the pixels and a weighted mean are attention. Each coordinate of each keypoint is
 * a head of size 1: its query is 1, its keys are the responses, and its values are the places. */
Value keypoints(Graph *g, Value map, Value detectors, size_t count, Value places)
{
    size_t heads = AXES * count;
    float *detector_of_head = graph_floats(g, heads, count);
    float *axis_of_head = graph_floats(g, heads, AXES);
    for (size_t head = 0; detector_of_head && axis_of_head && head < heads; head++) {
        detector_of_head[head * count + head / AXES] = 1;
        axis_of_head[head * AXES + head % AXES] = 1;
    }

    Value weight =
        project(g, constant_floats(g, detector_of_head, heads, count), transposed(g, detectors));
    Value keys = convolve(g, map, weight, (Window){1, 1, 0, 1});
    Value values = project(g, places, constant_floats(g, axis_of_head, heads, AXES));
    return attention(g, constant_filled(g, 1, heads, 1), keys, values, NO_VALUE, 1);
}
