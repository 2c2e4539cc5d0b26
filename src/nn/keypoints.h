/* The spatial softmax: where in a feature map each of several detectors responds. */
#ifndef SINEW_NN_KEYPOINTS_H
#define SINEW_NN_KEYPOINTS_H

#include "graph/graph.h"

/* `detectors` has a constant row of weights for each of `count` keypoints, and `places` a constant
 * x and y for each pixel. The result is one row, with each keypoint's expected x and y. */
Value keypoints(Graph *g, Value map, Value detectors, size_t count, Value places);

#endif
