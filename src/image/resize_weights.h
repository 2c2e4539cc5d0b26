/* The weights of each method of resize.h along one axis. */
#ifndef SINEW_IMAGE_RESIZE_WEIGHTS_H
#define SINEW_IMAGE_RESIZE_WEIGHTS_H

#include "base/sizes.h"
#include "image/resize.h"

/* OpenCV's area resize is one of three algorithms, which round differently. */
typedef enum {
    RULE_TORCH_FLOATS,
    RULE_TORCH_BYTES,
    RULE_TORCH_AREA,
    RULE_PILLOW,
    RULE_WHOLE_CELLS,  /* it shrinks both sides by whole factors. The weights are all 1 */
    RULE_SHARED_CELLS, /* it shrinks them by any others */
    RULE_TWO_TAPS,     /* it enlarges a side. The weights add up to 2,048 */
    RULE_CENTRED_TAPS  /* INTER_LINEAR: the same sums, of the two samples nearest each centre */
} Rule;

typedef struct {
    size_t source_size, target_size;
    Span *windows;   /* of the source, one for each target; neither end ever moves back */
    double *weights; /* `stride` for each target */
    size_t stride;
    size_t lead; /* copies of the first sample that the windows count before it */
} Axis;

/* Each pass of such a rule ends in bytes. */
static inline bool is_fixed_point(Rule rule)
{
    return rule == RULE_TORCH_BYTES || rule == RULE_PILLOW;
}

Rule choose_rule(ResizeMethod method, Extent source, Extent target);

/* In bytes, and the most for any source. */
size_t axis_room(size_t target_size);

/* A window of RULE_TWO_TAPS may end one past the source, whose last sample then counts twice. */
Axis axis_weigh(Rule rule, Filter filter, size_t source_size, size_t target_size, void *memory);

#endif
