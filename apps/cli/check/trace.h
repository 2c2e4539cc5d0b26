/* The stages of one request, from sinew or from a recording. It lives in the context's region. */
#ifndef SINEW_CLI_CHECK_TRACE_H
#define SINEW_CLI_CHECK_TRACE_H

#include "cli/phases.h"

/* A stage that happens several times, such as each camera's tower, may be in several pieces. */
typedef struct Piece {
    sinew_tap tap;
    struct Piece *next;
} Piece;

typedef struct Trace {
    Piece *first, *last;
    const char *origin;
    bool has_only_results; /* set it to run with no taps */

    /* For a model that rounds the inputs of its projections. Set the first to keep those rows, or
     * the second to keep them and then go on from another trace's. */
    bool keeps_unrounded;
    const struct Trace *guide;
    double spread; /* of a recording's normalised actions, from f32 to f64; or 0 */

    size_t threads;
    Phases phases;
    int32_t *answer; /* a language model's: one token for each row of logits */
    size_t answer_count;
} Trace;

/* The one that suits the model. */
typedef struct {
    sinew_observation observation;
    sinew_request request;
} Inputs;

/* Returns room for the piece's values, or NULL. */
float *trace_append(const Context *context, Trace *trace, const char *name, size_t rows,
                    size_t width);

/* The first of that name, from here on. */
const Piece *find_piece(const Piece *from, const char *name);

/* The trace itself if it holds unrounded rows, and otherwise NULL. */
const Trace *as_guide(const Trace *trace);

bool trace_inputs(const Context *context, const sinew_model *model, const Inputs *inputs,
                  Trace *trace);

/* These load the model again, with other options. The second first empties the trace, but
 * for its guide. */
bool trace_on_cpu(const Context *context, sinew_load_options options, const Inputs *inputs,
                  Trace *trace);
bool trace_in_f32(const Context *context, sinew_load_options options, const Inputs *inputs,
                  Trace *trace);

/* Reads a file from one of the recorders in tools: its inputs, and what upstream made of them. */
bool read_recording(const Context *context, const char *path, Inputs *inputs, Trace *trace);

#endif
