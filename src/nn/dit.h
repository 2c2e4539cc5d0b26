/* The diffusion transformer of GR00T and VLA-JEPA, with the tensor names of diffusers' blocks.
 *
 *     x += attention(norm(x) (1 + scale(t)) + shift(t));   x += MLP(norm(x))
 *
 * A block attends either to a context or to x itself. */
#ifndef SINEW_NN_DIT_H
#define SINEW_NN_DIT_H

#include "graph/scope.h"

typedef struct {
    size_t layers, heads, head_size;
    MapOp activation;
    bool is_gated;
    bool attention_bias;
    bool adapts_to_time; /* or else a block's first norm is like its second */
    bool has_norm_weights;
    float epsilon;    /* of the norms that do not adapt */
    size_t positions; /* rows of a table that joins the input of every attention, or 0 */

    bool interleaves;    /* odd blocks attend to x itself */
    size_t text_spacing; /* one cross block in so many sees only text, the rest only images; or 0 */
    size_t output_width;
} DitConfig;

static inline size_t dit_width(const DitConfig *c)
{
    return c->heads * c->head_size;
}

/* What stays the same through a solver's steps. */
typedef struct {
    Value context;
    Value text_rows, image_rows; /* indices into the context, if there is a text_spacing */
    Value times;                 /* from dit_times() */
    Span wanted;                 /* rows of x, up to its last */
} DitConditions;

/* The whole number that stands for the time at a step's start, as upstream's doubles give it. */
static inline size_t time_bucket(size_t step, size_t steps, size_t buckets)
{
    return (size_t)((double)step / (double)steps * (double)buckets);
}

/* A constant with a row for each step. Whatever else depends only on time is then worked out for
 * all steps at once, so its weights are read once at load and never packed. */
Value dit_times(Scope s, const DitConfig *c, size_t steps, size_t buckets);

/* The wanted rows of the result. */
Value dit(Scope s, const DitConfig *c, const DitConditions *conditions, Value x, size_t step);

/* The same blocks with no time, no context and no positions. */
Value dit_self_attention(Scope s, const DitConfig *c, Value x);

#endif
