/* A policy in a control loop. This is part of sinew.h, so include that.
 *
 *     at every tick:  sinew_stream_observe(stream, &observation, &error);
 *                     sinew_stream_take(stream, action, capacity, &tick, &error);
 *                     if (tick != SINEW_TICK_WAITING) move(action);
 *
 * Predictions run on the stream's own threads, and neither call waits for one. One thread may
 * observe while another takes. docs/stream.md has the rules. */
#ifndef SINEW_STREAM_H
#define SINEW_STREAM_H

typedef struct sinew_stream sinew_stream;

/* How a new chunk joins the rows that are left of the last. */
typedef enum sinew_seam {
    /* Guided where the model takes_overlap, an ensemble for ACT, and else a blend. */
    SINEW_SEAM_DEFAULT = 0,
    SINEW_SEAM_GUIDED = 1,   /* real-time chunking: see sinew_overlap */
    SINEW_SEAM_ENSEMBLE = 2, /* ACT's weighted mean of every chunk that reaches a tick */
    SINEW_SEAM_BLEND = 3,    /* a straight fade from the old rows to the new */
    SINEW_SEAM_CUT = 4       /* the new rows at once */
} sinew_seam;

typedef struct sinew_stream_options {
    size_t size;

    double fps;                           /* of the control loop. 0: 30 */
    const sinew_session_options *session; /* may be NULL */

    /* The rows after a chunk's observation at which the next prediction is due. It starts sooner if
     * its latency calls for that. 0: action_steps, up to half a chunk; 1 for an ensemble. */
    size_t interval;

    sinew_seam seam;
    sinew_guidance guidance; /* for a guided seam */
    size_t blend_rows;       /* that a fade may take. 0: 10 */

    /* A tick's predictions weigh exp(-c i), from the oldest. NULL: the checkpoint's, or 0.01. */
    const double *ensemble_coefficient;

    /* Each of these is NULL or has `joint_count` values, which must be the model's action_size.
     * They are copied. An infinite limit is none. */
    size_t joint_count;
    const float *low, *high;
    const float *max_step; /* from one tick to the next. It needs a start_position */

    /* The action that keeps the robot where it now stands. It is held until the first chunk. */
    const float *start_position;

    /* Whether a value is a speed or a displacement, so that holding means 0 and not its repeat. */
    const bool *is_motion;

    /* Seconds that never go back, in place of the system's. It is called on the stream's thread as
     * well as the caller's, and may not call the stream. */
    double (*clock)(void *context);
    void *clock_context;

    /* Holds each chunk back until this many seconds after its prediction started. It tries out a
     * slower machine, and with a clock and sinew_stream_wait it makes a run repeat exactly. */
    double min_latency;
} sinew_stream_options;

/* Starts a session of its own, and the thread that drives it. `options` may be NULL. */
SINEW_API sinew_status sinew_stream_create(const sinew_model *model,
                                           const sinew_stream_options *options,
                                           sinew_stream **stream, sinew_error *error);

/* Cancels any prediction, and waits for its current operation. NULL is allowed. */
SINEW_API void sinew_stream_free(sinew_stream *stream);

/* Copies the observation, which belongs to the next action to be taken. It replaces one that no
 * prediction has started on. Each of a few buffers is allocated at its first use, and again only to
 * grow. The noise comes from `seed` plus the count of the episode's earlier predictions.
 *
 * If a prediction has failed since the last call, this returns its error, and still keeps the
 * observation. The rows that were queued stay valid. */
SINEW_API sinew_status sinew_stream_observe(sinew_stream *stream,
                                            const sinew_observation *observation,
                                            sinew_error *error);

typedef enum sinew_tick {
    SINEW_TICK_WAITING = 0, /* for the first chunk. Only a start_position is written, if any */
    SINEW_TICK_MOVING = 1,
    SINEW_TICK_HOLDING = 2 /* starved of rows, so the action keeps the robot where it is */
} sinew_tick;

/* Writes this tick's action in the robot's units, after the limits, and says which kind it is.
 * `capacity` counts floats. It never allocates, and fails only for a wrong argument. */
SINEW_API sinew_status sinew_stream_take(sinew_stream *stream, float *action, size_t capacity,
                                         sinew_tick *tick, sinew_error *error);

/* Blocks until the running prediction has ended, and the next if it is then due, and returns the
 * error of one that failed. It is for an episode's first chunk, and for simulators and tests, whose
 * time stands still meanwhile. */
SINEW_API sinew_status sinew_stream_wait(sinew_stream *stream, sinew_error *error);

/* Between episodes: forgets every observation and row, and drops the prediction that is running
 * without waiting for it. `position` is the next episode's start_position, which may be NULL unless
 * there is a max_step. The latency and the totals are kept. */
SINEW_API sinew_status sinew_stream_reset(sinew_stream *stream, const float *position, size_t count,
                                          sinew_error *error);

typedef struct sinew_stream_status {
    size_t size;
    sinew_seam seam; /* never the default */

    size_t queued_rows;
    size_t skipped_rows; /* of the latest chunk: those that were executed while it was computed */
    bool is_predicting;  /* a chunk is being computed or held back */

    /* In seconds. The first prediction is the warm-up, and counts for neither of the others. They
     * are the latest, and the longest of the last 16. */
    double warm_up_latency, latency, peak_latency;

    /* Totals since the stream was created. */
    uint64_t predictions, failures;
    uint64_t observations, dropped_observations; /* no prediction saw the dropped ones */
    uint64_t moving_ticks, holding_ticks, limited_ticks;
} sinew_stream_status;

/* Fills as much of `status` as its `size` says, so set that first. Any thread may call it. */
SINEW_API sinew_status sinew_stream_describe(sinew_stream *stream, sinew_stream_status *status,
                                             sinew_error *error);

#endif
