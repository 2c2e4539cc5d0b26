/* The tower and the connector of Eagle 3, which take pictures of any size. Errors latch. */
#ifndef SINEW_MODELS_BACKBONES_EAGLE3_TOWER_H
#define SINEW_MODELS_BACKBONES_EAGLE3_TOWER_H

#include "models/backbones/eagle.h"

typedef struct {
    VitConfig vit;
    size_t merge; /* patches along a token's side */
    const Levels *levels;
    const float *position_table;
    Stage stage;
    Slot patches, positions, squares;
} Eagle3Tower;

/* `s` is the scope that holds "vision_model" and "mlp1". The levels are borrowed. */
Eagle3Tower build_eagle3_tower(Scope s, const Eagle *eagle, const Levels *levels);

/* The size at which the tower sees a picture: about its own, in whole steps of 28 pixels. */
Extent eagle3_fit(Extent picture, Error *error);

size_t eagle3_tokens_of(const Eagle3Tower *tower, Extent fitted);

/* For up to so many pictures, each of up to so many tokens. */
void eagle3_tower_limit(const Eagle3Tower *tower, size_t pictures, size_t tokens,
                        SlotLimits *limits);

/* Queues the tower for a fitted picture of bytes. Returns how many rows that adds to the prompt. */
size_t eagle3_see(const Eagle3Tower *tower, Runner *runner, const Picture *fitted);

#endif
