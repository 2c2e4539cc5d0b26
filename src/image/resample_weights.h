/* Which source samples make each target sample along one axis, and with what weights. */
#ifndef SINEW_IMAGE_RESAMPLE_WEIGHTS_H
#define SINEW_IMAGE_RESAMPLE_WEIGHTS_H

#include "base/sizes.h"
#include "image/resample.h"

enum {
    WEIGHT_FRACTION_BITS = 22,
    WEIGHT_LOW_BITS = 16
};

/* The fixed-point number high x 2^16 + low. Baseline x86-64 multiplies only such halves quickly. */
typedef struct {
    int16_t high, low;
} SplitWeight;

typedef struct {
    Span *windows;        /* of the source, one for each target; neither end ever moves back */
    SplitWeight *weights; /* `stride` for each target */
    size_t stride;
} AxisWeights;

/* One target's weights before any rounding. The filter is not FILTER_NEAREST. */
Span weigh_window(Filter filter, size_t source_size, size_t target_size, size_t target,
                  double *weights);

/* Free the axis even after an error. */
bool axis_weights_make(AxisWeights *axis, Pool *pool, size_t source_size, size_t target_size,
                       Filter filter, Error *error);
void axis_weights_free(AxisWeights *axis);

#endif
