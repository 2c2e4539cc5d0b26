/* A picture's tokens, through a few weight-standardised convolutions (Xiao et al., "Early
 * Convolutions Help Transformers See Better"), under Flax's names.
 *
 *     for each layer:  x = relu(group_norm(convolve(x, (w - mean(w)) / (deviation(w) + 1e-5))))
 *     tokens = convolve(x), over patches */
#ifndef SINEW_NN_STEM_H
#define SINEW_NN_STEM_H

#include "graph/scope.h"

enum {
    MAX_STEM_LAYERS = 8
};

typedef struct {
    size_t layer_count; /* may be 0 */
    Window windows[MAX_STEM_LAYERS];
    size_t widths[MAX_STEM_LAYERS];
    size_t patch, width;
} StemConfig;

/* A side is 0 if the picture is too small. */
Grid stem_grid(const StemConfig *c, Grid picture);

/* Unless `stacked` is NO_VALUE, it is a second picture whose channels follow those of the first. */
Value stem(Scope s, const StemConfig *c, Value pixels, Value stacked);

#endif
