/* When a prediction starts, and how its chunk joins the queue.
 *
 * Row 0 of a chunk belongs to its observation's row. Rows are counted as they are taken, so those
 * to skip are known exactly. The latency is only a forecast: of when to start, and what to guide.
 */
#include <math.h>
#include <string.h>

#include "api/overlap.h"
#include "api/stream/stream.h"

/* Or the rounding of a latency of whole ticks could cost one more. */
#define CLOCK_SLACK 1e-9

static double read_clock(const sinew_stream *stream)
{
    return stream->predictor.clock.read(stream->predictor.clock.context);
}

/* ---- Starting ---- */

/* That will be taken during a prediction. The warm-up serves only until there is another. */
static size_t expected_rows(const sinew_stream *stream)
{
    const sinew_stream_status *status = &stream->status;
    double latency = status->predictions > 1 ? status->peak_latency : status->warm_up_latency;
    return (size_t)fmin(ceil(fmax(latency - CLOCK_SLACK, 0) * stream->rules.fps),
                        (double)stream->queue.capacity);
}

static bool is_due(const sinew_stream *stream, const Letter *letter)
{
    if (!stream->last.is_known)
        return true;

    /* Twice the latency leaves room for a slow prediction. If that is over half a chunk, no start
     * is early enough, and an earlier one would only give fewer new rows. */
    size_t chunk = stream->queue.capacity;
    size_t expected = expected_rows(stream);
    size_t lead = 2 * expected > chunk ? chunk / 2 : 2 * expected;
    uint64_t since = stream->now.row - stream->last.first_row;
    return letter->moment.row > stream->last.first_row &&
           (since >= stream->rules.interval || stream->queue.count <= lead);
}

static const sinew_overlap *plan_overlap(sinew_stream *stream)
{
    Errand *errand = &stream->errand;
    size_t used = (size_t)(errand->moment.row - stream->last.first_row);
    size_t delay = (size_t)(stream->now.row - errand->moment.row) + expected_rows(stream);
    errand->overlap =
        (sinew_overlap){.size = sizeof errand->overlap,
                        .normalised_actions = stream->last.normalised + used * stream->queue.width,
                        .rows = stream->queue.capacity - used,
                        .delay = delay,
                        .guidance = settled_guidance(stream->model, stream->rules.guidance, delay),
                        .state = stream->last.state};
    return &errand->overlap;
}

void start_if_due(sinew_stream *stream, bool is_fresh)
{
    const Letter *letter = inbox_unseen(&stream->inbox);
    if (stream->errand.is_out || !letter || !is_due(stream, letter))
        return;

    /* The next tick's observation is about to come, and its chunk reaches a row further. */
    if (!is_fresh && !stream->inbox.is_sparse && stream->now.tick - letter->moment.tick == 1)
        return;

    Predictor *predictor = &stream->predictor;
    stream->errand = (Errand){
        .is_out = true, .is_new = true, .moment = letter->moment, .started = read_clock(stream)};
    predictor->observation_count = inbox_lend(&stream->inbox, predictor->observations);

    sinew_observation *newest = &predictor->observations[predictor->observation_count - 1];
    newest->seed += stream->episode_predictions++;
    if (stream->rules.seam == SINEW_SEAM_GUIDED && stream->last.is_known)
        newest->overlap = plan_overlap(stream);
    predictor_engage(predictor);
}

/* ---- Collecting ---- */

static void note_latency(sinew_stream *stream, double latency)
{
    sinew_stream_status *status = &stream->status;
    if (status->predictions++ == 0) {
        status->warm_up_latency = latency;
        return;
    }

    status->latency = stream->latencies[status->predictions % LATENCY_MEMORY] = latency;
    status->peak_latency = 0;
    for (size_t i = 0; i < LATENCY_MEMORY; i++)
        status->peak_latency = fmax(status->peak_latency, stream->latencies[i]);
}

static size_t fade_rows(const sinew_stream *stream, size_t skipped)
{
    /* A chunk that comes after its horizon has no guided row left. */
    const StreamRules *rules = &stream->rules;
    bool is_late =
        rules->seam == SINEW_SEAM_GUIDED && skipped >= stream->errand.overlap.guidance.horizon;
    return rules->seam == SINEW_SEAM_BLEND || is_late ? rules->blend_rows : 0;
}

static void join_chunk(sinew_stream *stream)
{
    const Predictor *predictor = &stream->predictor;
    const sinew_session *session = predictor->session;
    ActionQueue *queue = &stream->queue;
    size_t skipped = (size_t)(stream->now.row - stream->errand.moment.row);
    const float *rows = session->chunk + skipped * queue->width;
    if (stream->rules.seam == SINEW_SEAM_ENSEMBLE)
        queue_ensemble(queue, rows, queue->capacity - skipped, stream->rules.ensemble_coefficient);
    else
        queue_replace(queue, rows, queue->capacity - skipped, fade_rows(stream, skipped));
    stream->status.skipped_rows = skipped;

    LastChunk *last = &stream->last;
    const sinew_observation *newest = &predictor->observations[predictor->observation_count - 1];
    last->is_known = true;
    last->first_row = stream->errand.moment.row;
    memcpy(last->normalised, session->normalised, queue->capacity * queue->width * sizeof(float));
    if (newest->state)
        memcpy(last->state, newest->state, newest->state_size * sizeof(float));
}

void collect_chunk(sinew_stream *stream)
{
    Errand *errand = &stream->errand;
    const Predictor *predictor = &stream->predictor;
    if (!errand->is_out || predictor_is_computing(predictor))
        return;

    double least = stream->rules.min_latency;
    bool is_wanted = errand->moment.episode == stream->now.episode;
    if (is_wanted && failed(&predictor->outcome)) {
        stream->failure = predictor->outcome;
        stream->status.failures++;
    } else if (is_wanted) {
        if (least > 0 && read_clock(stream) < errand->started + least - CLOCK_SLACK)
            return;
        note_latency(stream, fmax(predictor->finished - errand->started, least));
        join_chunk(stream);
    }
    errand->is_out = false;
}
