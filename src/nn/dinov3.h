/* DINOv3's vision transformer, under the names of transformers. It has no table of positions:
 * queries and keys turn with their patch's place in the frame. */
#ifndef SINEW_NN_DINOV3_H
#define SINEW_NN_DINOV3_H

#include "nn/vit.h"

typedef struct {
    VitConfig vit; /* its side is the frame's, in patches */
    size_t registers;
    double rope_base;
    bool has_folded_gains; /* LayerScale is in the projections before it */
    bool lacks_final_norm;
} Dinov3Config;

/* Takes from the tensors all the sizes but the heads and the side, and whether keys have a bias. */
void measure_dinov3(Scope s, Dinov3Config *c);

/* A row for each patch. A head's size is a multiple of 4. */
Value dinov3(Scope s, const Dinov3Config *c, Value pixels);

#endif
