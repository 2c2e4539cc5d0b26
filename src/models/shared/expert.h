/* What SmolVLA has in common with pi0, whose way of pairing a VLM with an action expert it took. */
#ifndef SINEW_MODELS_SHARED_EXPERT_H
#define SINEW_MODELS_SHARED_EXPERT_H

#include "models/shared/settings.h"
#include "nn/decoder.h"
#include "nn/flow.h"

FlowConfig read_expert_flow(Json config, size_t steps);

/* layout_padded(), scaled for SigLIP, with an error for a frame that would lose a side. */
Layout fit_frame(const Picture *picture, Grid canvas, const char *camera, Error *error);

/* Times the root of its width, as Gemma's embeddings are. */
Value to_embedding_scale(Graph *g, Value x);

/* Fills `caches` with each layer's keys and values. Nothing else is read, so the rest of the last
 * layer is dropped as dead, and the final norm is ignored. */
void cache_prefix(Scope s, const DecoderConfig *c, size_t layers, Value x, Positions positions,
                  KeyValues *caches);

#endif
