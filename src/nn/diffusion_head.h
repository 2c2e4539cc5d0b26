/* A residual MLP that denoises a whole chunk as one row, under the names of Octo. For each time t,
 * from steps - 1 down to 0, with a cosine schedule of betas:
 *
 *     y = MLP([MLP(cos and sin of 2 pi t w), condition, x])
 *     x = clip((x - y beta / sqrt(1 - signal)) / sqrt(1 - beta) + sqrt(beta) noise)
 *
 * The loop is unrolled, so all that depends on the time alone is folded. */
#ifndef SINEW_NN_DIFFUSION_HEAD_H
#define SINEW_NN_DIFFUSION_HEAD_H

#include "graph/scope.h"

typedef struct {
    size_t rows, width; /* of the chunk */
    size_t real_width;  /* the other columns were padding in training, and so stay pure noise */
    size_t time_width, hidden, blocks, steps;
    bool has_norms;
    float limit;
} DiffusionHeadConfig;

/* `condition` and the result are one row. `noise` has a row for the start, and then one for each
 * step but the last. */
Value diffusion_head(Scope s, const DiffusionHeadConfig *c, Value condition, Value noise);

#endif
