/* The public calls of an action stream. */
#include "api/stream/stream.h"

#include <stdlib.h>
#include <string.h>

#include "api/boundary.h"
#include "base/clock.h"
#include "base/float_mode.h"
#include "base/vector_check.h"

static double system_clock(void *context)
{
    (void)context;
    return clock_seconds();
}

static bool allocate_parts(sinew_stream *stream, const sinew_stream_options *options, Error *error)
{
    const Features *features = &stream->model->features;
    Region *region = &stream->region;
    size_t rows = features->needed_rows;
    stream->last.normalised =
        region_allocate(region, rows * features->action_size, sizeof(float), error);
    stream->last.state = region_allocate(region, features->state_size, sizeof(float), error);
    return !failed(error) &&
           joints_create(&stream->joints, features->action_size, options, region, error) &&
           queue_create(&stream->queue, rows, features->action_size, region, error) &&
           inbox_create(&stream->inbox, stream->model->info.observation_steps, region, error);
}

/* A control loop of high priority must not wait for a camera's thread that has lost its processor.
 */
static void create_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(mutex, &attributes) != 0)
        pthread_mutex_init(mutex, NULL);
    pthread_mutexattr_destroy(&attributes);
}

static sinew_stream *create(const sinew_model *model, const sinew_stream_options *given,
                            Error *error)
{
    sinew_stream_options options;
    StreamRules rules;
    if (!adopt_struct(&options, sizeof options, given, "sinew_stream_options", error) ||
        !settle_rules(&rules, model, &options, error))
        return NULL;

    sinew_stream *stream = allocate(1, sizeof *stream, error);
    if (!stream)
        return NULL;

    stream->model = model;
    stream->rules = rules;
    create_mutex(&stream->mutex);
    Clock clock = {options.clock ? options.clock : system_clock, options.clock_context};
    if (predictor_create(&stream->predictor, model, options.session, clock, error) &&
        allocate_parts(stream, &options, error))
        return stream;

    sinew_stream_free(stream);
    return NULL;
}

sinew_status sinew_stream_create(const sinew_model *model, const sinew_stream_options *options,
                                 sinew_stream **stream, sinew_error *error)
{
    Error outcome = {0};
    if (stream)
        *stream = NULL;
    if (model && stream)
        *stream = create(model, options, &outcome);
    else
        error_set(&outcome, SINEW_BAD_INPUT,
                  "sinew_stream_create needs a model and a stream to set");
    return report(&outcome, error);
}

void sinew_stream_free(sinew_stream *stream)
{
    if (!stream)
        return;

    predictor_free(&stream->predictor);
    inbox_free(&stream->inbox);
    region_free(&stream->region);
    pthread_mutex_destroy(&stream->mutex);
    free(stream);
}

/* Each call first takes in a chunk that has become ready. */
static FloatMode enter(sinew_stream *stream)
{
    FloatMode mode = float_mode_enter();
    pthread_mutex_lock(&stream->mutex);
    collect_chunk(stream);
    return mode;
}

/* The thread that is woken may take this one's processor, so the lock is given up first. */
static void leave(sinew_stream *stream, const FloatMode *mode)
{
    bool must_wake = stream->errand.is_new;
    stream->errand.is_new = false;
    pthread_mutex_unlock(&stream->mutex);
    if (must_wake)
        predictor_wake(&stream->predictor);
    float_mode_restore(mode);
}

static void pass_on_failure(sinew_stream *stream, Error *error)
{
    if (!failed(error) && failed(&stream->failure)) {
        *error = stream->failure;
        stream->failure.status = SINEW_OK;
    }
}

static void observe(sinew_stream *stream, const sinew_observation *observation, Error *error)
{
    FloatMode mode = enter(stream);
    Letter *letter = inbox_open(&stream->inbox, error);
    Moment moment = stream->now;
    leave(stream, &mode);
    if (!letter)
        return;

    /* The frames are copied without the lock, so that another thread can take an action meanwhile.
     */
    bool is_written = letter_write(letter, stream->predictor.session->model, observation, error);
    letter->moment = moment;

    mode = enter(stream);
    bool is_kept = is_written && moment.episode == stream->now.episode;
    inbox_close(&stream->inbox, letter, is_kept);
    stream->status.observations += is_kept;
    start_if_due(stream, is_kept);
    pass_on_failure(stream, error);
    leave(stream, &mode);
}

sinew_status sinew_stream_observe(sinew_stream *stream, const sinew_observation *observation,
                                  sinew_error *error)
{
    Error outcome = {0};
    sinew_observation own;
    if (!stream || !observation)
        error_set(&outcome, SINEW_BAD_INPUT, "a stream and an observation are both needed");
    else if (adopt_struct(&own, sizeof own, observation, "sinew_observation", &outcome))
        observe(stream, &own, &outcome);
    return report(&outcome, error);
}

static sinew_tick take(sinew_stream *stream, float *action)
{
    stream->now.tick++;
    if (stream->queue.count == 0) {
        joints_hold(&stream->joints, action);
        stream->status.holding_ticks += stream->last.is_known;
        return stream->last.is_known ? SINEW_TICK_HOLDING : SINEW_TICK_WAITING;
    }

    queue_take(&stream->queue, action);
    stream->now.row++;
    stream->status.moving_ticks++;
    stream->status.limited_ticks += joints_move(&stream->joints, action);
    return SINEW_TICK_MOVING;
}

sinew_status sinew_stream_take(sinew_stream *stream, float *action, size_t capacity,
                               sinew_tick *tick, sinew_error *error)
{
    Error outcome = {0};
    if (!stream || !action || !tick) {
        error_set(&outcome, SINEW_BAD_INPUT, "a stream, a buffer and a tick are all needed");
    } else if (check_capacity(capacity, stream->queue.width, &outcome)) {
        FloatMode mode = enter(stream);
        *tick = take(stream, action);
        start_if_due(stream, false);
        leave(stream, &mode);
    }
    return report(&outcome, error);
}

/* The running prediction ends first, or its timing would decide whether the next one starts. */
static void await_predictions(sinew_stream *stream, Error *error)
{
    predictor_await(&stream->predictor);
    FloatMode mode = enter(stream);
    start_if_due(stream, false);
    leave(stream, &mode);

    predictor_await(&stream->predictor);
    mode = enter(stream);
    pass_on_failure(stream, error);
    leave(stream, &mode);
}

sinew_status sinew_stream_wait(sinew_stream *stream, sinew_error *error)
{
    Error outcome = {0};
    if (stream)
        await_predictions(stream, &outcome);
    else
        error_set(&outcome, SINEW_BAD_INPUT, "sinew_stream_wait needs a stream");
    return report(&outcome, error);
}

static void reset(sinew_stream *stream, const float *position)
{
    FloatMode mode = enter(stream);
    sinew_session_cancel(stream->predictor.session);
    inbox_clear(&stream->inbox);
    queue_reset(&stream->queue);
    joints_reset(&stream->joints, position);
    stream->now = (Moment){.episode = stream->now.episode + 1};
    stream->episode_predictions = 0;
    stream->last.is_known = false;
    stream->failure.status = SINEW_OK;
    stream->status.skipped_rows = 0;
    leave(stream, &mode);
}

sinew_status sinew_stream_reset(sinew_stream *stream, const float *position, size_t count,
                                sinew_error *error)
{
    Error outcome = {0};
    if (!stream)
        error_set(&outcome, SINEW_BAD_INPUT, "sinew_stream_reset needs a stream");
    else if (!position && stream->joints.limits_steps)
        error_set(&outcome, SINEW_BAD_INPUT,
                  "with max_step, a reset needs the position that the robot is now in");
    else if (!position || check_vector("position", position, count, stream->queue.width, &outcome))
        reset(stream, position);
    return report(&outcome, error);
}

static void describe(sinew_stream *stream, sinew_stream_status *status)
{
    FloatMode mode = enter(stream);
    sinew_stream_status own = stream->status;
    own.seam = stream->rules.seam;
    own.queued_rows = stream->queue.count;
    own.is_predicting = stream->errand.is_out;
    own.dropped_observations = stream->inbox.dropped;
    leave(stream, &mode);

    own.size = status->size;
    memcpy(status, &own, smaller(own.size, sizeof own));
}

sinew_status sinew_stream_describe(sinew_stream *stream, sinew_stream_status *status,
                                   sinew_error *error)
{
    Error outcome = {0};
    if (!stream || !status)
        error_set(&outcome, SINEW_BAD_INPUT, "a stream and a status are both needed");
    else if (check_struct_size(status->size, "sinew_stream_status", &outcome))
        describe(stream, status);
    return report(&outcome, error);
}
