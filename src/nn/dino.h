/* DINOv2 under timm's names. Without its extra tokens and LayerScale it is timm's SigLIP. */
#ifndef SINEW_NN_DINO_H
#define SINEW_NN_DINO_H

#include "nn/vit.h"

typedef struct {
    Value rows;
    size_t first_patch; /* the class token and the registers come before it */
} DinoTokens;

/* Takes the width, the MLP, the patch and the count of layers from the tensors. */
void measure_dino(Scope s, VitConfig *c);

/* What the config's layers make of a frame of its own size, before the final norm. */
DinoTokens dino(Scope s, const VitConfig *c, Value pixels);

#endif
