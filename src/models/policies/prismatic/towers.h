/* The towers of a Prismatic config.json. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_PRISMATIC_TOWERS_H
#define SINEW_MODELS_POLICIES_PRISMATIC_TOWERS_H

#include "models/policies/prismatic/prismatic.h"
#include "nn/dual_tower.h"

typedef struct {
    Stage stage;
    Slot pixels, tokens; /* the second has the rows of every camera, in order */
    size_t frame_tokens;

    /* With FiLM, the policy first puts the mean of the prompt's embeddings in this slot. */
    bool has_film;
    Slot language;
} PrismaticTowers;

/* For `build`. It describes the camera's stage, and sets the frames' side and filter. `processor`
 * is preprocessor_config.json. */
PrismaticTowers build_prismatic_towers(Prismatic *p, const PolicySource *source, Json processor,
                                       size_t width);

/* With prismatic_limit. */
void prismatic_towers_limit(const Prismatic *p, const PrismaticTowers *towers, SlotLimits *slots);

#endif
