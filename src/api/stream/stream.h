/* An action stream, as its parts see it. Every decision is made in the caller's own calls, under a
 * lock that the predicting thread never takes, so the same calls and clock give the same actions.
 */
#ifndef SINEW_API_STREAM_STREAM_H
#define SINEW_API_STREAM_STREAM_H

#include "api/stream/inbox.h"
#include "api/stream/joints.h"
#include "api/stream/predictor.h"

enum {
    LATENCY_MEMORY = 16
};

/* The options, with no default left open. */
typedef struct {
    double fps, min_latency;
    size_t interval, blend_rows;
    sinew_seam seam;
    sinew_guidance guidance;
    double ensemble_coefficient;
} StreamRules;

/* The prediction that has been started and not yet collected. */
typedef struct {
    bool is_out;
    bool is_new;   /* so the predictor has yet to be woken */
    Moment moment; /* of its observation */
    double started;
    sinew_overlap overlap;
} Errand;

/* The episode's latest chunk, for the next to overlap. */
typedef struct {
    bool is_known;
    uint64_t first_row;
    float *normalised, *state;
} LastChunk;

struct sinew_stream {
    const sinew_model *model;
    Region region;
    StreamRules rules;
    Predictor predictor;

    pthread_mutex_t mutex; /* over the rest */
    Inbox inbox;
    ActionQueue queue;
    Joints joints;
    Moment now;
    uint64_t episode_predictions;
    Errand errand;
    LastChunk last;
    Error failure; /* that has not been reported */

    double latencies[LATENCY_MEMORY];
    sinew_stream_status status;
};

bool settle_rules(StreamRules *rules, const sinew_model *model, const sinew_stream_options *options,
                  Error *error);

/* Joins a chunk that is ready to the queue. */
void collect_chunk(sinew_stream *stream);

/* Starts a prediction if it is time for one. An observation that has just come is `is_fresh`. */
void start_if_due(sinew_stream *stream, bool is_fresh);

#endif
