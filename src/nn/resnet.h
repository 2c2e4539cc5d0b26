/* torchvision's ResNets, up to their last feature map. */
#ifndef SINEW_NN_RESNET_H
#define SINEW_NN_RESNET_H

#include "graph/scope.h"

#define RESNET_EPSILON 1e-5f /* of its norms */

typedef struct {
    size_t blocks[4];
    bool has_bottlenecks;
    bool dilates_last_layer; /* in place of its stride */
    bool has_group_norm;     /* in place of batch norm */
    bool has_numbered_parts; /* as an nn.Sequential names them */
} ResnetConfig;

/* From a name such as "resnet18". */
bool resnet_named(const char *name, ResnetConfig *config);

Value resnet(Scope s, const ResnetConfig *c, Value pixels);

/* The feature map that a frame of this size gives. */
Grid resnet_grid(const ResnetConfig *c, Grid frame);

#endif
