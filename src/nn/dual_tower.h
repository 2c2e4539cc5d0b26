/* Prismatic's vision: DINOv2 and SigLIP see one frame, and an MLP projects each patch's features
 * from both. Some of its models have only one tower. */
#ifndef SINEW_NN_DUAL_TOWER_H
#define SINEW_NN_DUAL_TOWER_H

#include "nn/vit.h"

enum {
    MAX_TOWERS = 2,
    TOWER_COLOURS = 3
};

typedef struct {
    VitConfig vit; /* with only the layers that run */
    float mean[TOWER_COLOURS], deviation[TOWER_COLOURS];
} Tower;

/* The towers have the same grid of patches. */
typedef struct {
    Tower towers[MAX_TOWERS];
    size_t count;
} DualTower;

/* `s` holds vision_backbone and projector, here and below. */
Scope tower_scope(Scope s, size_t tower);

/* A row of `width` for each patch. Pixels are from 0 to 1. It taps "pixels" as the first tower
 * takes them, "tower" and "image_tokens". */
Value dual_tower(Scope s, const DualTower *c, Value pixels, size_t width);

#endif
