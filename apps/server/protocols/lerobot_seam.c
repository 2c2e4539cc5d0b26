#include "server/protocols/lerobot_seam.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "server/log.h"

enum {
    KEPT_WAITS = 16
};

struct Seam {
    Server *server;
    float *chunk, *state; /* the last that was sent, normalised, and what it was predicted from */

    size_t rows;
    int64_t first_timestep; /* of the chunk */
    int64_t executed;       /* the newest observation's timestep */

    /* From the start of a prediction until the client has queued its chunk. */
    sinew_overlap overlap;
    double start;
    int64_t executed_at_start;
    size_t queued_at_start;
    bool is_sent;

    size_t waits[KEPT_WAITS]; /* the ticks that the latest of those took */
    size_t wait_count;
};

Seam *seam_create(Server *server, Error *error)
{
    const sinew_model_info *info = server->info;
    size_t count = info->chunk_size * info->action_size;
    Seam *seam = allocate(1, sizeof *seam, error);
    float *values = allocate(count + info->state_size, sizeof *values, error);
    if (seam && values) {
        *seam = (Seam){server, .chunk = values, .state = values + count};
        return seam;
    }

    free(seam);
    free(values);
    return NULL;
}

void seam_free(Seam *seam)
{
    if (seam)
        free(seam->chunk);
    free(seam);
}

void seam_reset(Seam *seam)
{
    if (seam)
        *seam = (Seam){seam->server, .chunk = seam->chunk, .state = seam->state};
}

void seam_note_observation(Seam *seam, int64_t timestep)
{
    if (!seam)
        return;

    /* Only a new episode counts from the start again. */
    if (timestep < seam->executed)
        seam->rows = 0;
    seam->executed = timestep;
}

static size_t ticks_between(int64_t earlier, int64_t later)
{
    return later > earlier ? (size_t)(later - earlier) : 0;
}

/* The chunk's rows from that of this timestep on. */
static size_t rows_from(const Seam *seam, int64_t timestep)
{
    if (timestep < seam->first_timestep)
        return 0;
    return ticks_between(timestep, seam->first_timestep + (int64_t)seam->rows);
}

/* The client sends nothing while its queue is long, so some waits seem to have taken no ticks. */
static size_t longest_wait(const Seam *seam)
{
    size_t longest = 0;
    for (size_t i = 0; i < KEPT_WAITS; i++)
        longest = larger(longest, seam->waits[i]);
    return longest;
}

void seam_guide(Seam *seam, Request *request, TimedObservation *timed)
{
    if (!seam)
        return;

    const sinew_model_info *info = seam->server->info;
    timed->prediction.normalised_actions =
        request_allocate(request, info->chunk_size * info->action_size, sizeof(float));
    seam->start = clock_seconds();
    seam->executed_at_start = seam->executed;
    seam->queued_at_start = rows_from(seam, seam->executed + 1);

    /* The first row has been executed already. With no other, the robot is at rest. */
    size_t rows = rows_from(seam, timed->moment.timestep);
    if (rows <= 1)
        return;

    size_t executed = 1 + ticks_between(timed->moment.timestep, seam->executed);
    seam->overlap =
        (sinew_overlap){.size = sizeof seam->overlap,
                        .normalised_actions = seam->chunk + (seam->rows - rows) * info->action_size,
                        .rows = rows,
                        .delay = smaller(executed + longest_wait(seam), rows),
                        .guidance = seam->server->settings.guidance,
                        .state = seam->state};
    timed->prediction.observation.overlap = &seam->overlap;

    size_t horizon = seam->overlap.guidance.horizon;
    if (horizon > 0 && horizon <= seam->overlap.delay)
        notice(seam->server,
               "the robot executes all the %zu rows of --rtc-horizon during a prediction, so the "
               "seam is not guided; raise it, or leave it out",
               horizon);
}

void seam_keep(Seam *seam, const TimedObservation *timed, size_t rows)
{
    if (!seam)
        return;

    const Prediction *prediction = &timed->prediction;
    memcpy(seam->chunk, prediction->normalised_actions,
           rows * seam->server->info->action_size * sizeof(float));
    for (size_t i = 0; i < prediction->observation.state_size; i++)
        seam->state[i] = prediction->observation.state[i];

    seam->rows = rows;
    seam->first_timestep = timed->moment.timestep;
    seam->is_sent = true;
}

void seam_note_poll(Seam *seam)
{
    if (!seam || !seam->is_sent)
        return;

    /* A robot that runs out of actions stops counting, so then only the clock can tell. */
    size_t ticks = ticks_between(seam->executed_at_start, seam->executed);
    if (ticks >= seam->queued_at_start) {
        double timed = ceil((clock_seconds() - seam->start) * (double)seam->server->settings.fps);
        ticks = larger(ticks, (size_t)fmin(timed, (double)seam->server->info->chunk_size));
    }

    /* The first may have been slow for being the first, so the second takes its place. */
    seam->waits[seam->wait_count > 0 ? (seam->wait_count - 1) % KEPT_WAITS : 0] = ticks;
    seam->wait_count++;
    seam->is_sent = false;
}
