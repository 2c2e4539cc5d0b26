/* To drive your own robot, copy `streaming_play` without its measurements and its simulated time.
 */
#include "streaming.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "observation.h"

enum {
    FPS = 30,
    SETTLING_TICKS = 2 * WORLD_CHUNK_SIZE, /* until no row from before a grasp has any effect */
    NANOSECONDS = 1000000000
};

static double simulated_seconds(void *context)
{
    const streaming *run = context;
    return (double)run->ticks / FPS;
}

sinew_status streaming_open(streaming *run, const sinew_model *model, const options *given,
                            sinew_error *error)
{
    sinew_session_options session = {.size = sizeof session, .threads = given->threads};
    sinew_stream_options settings = {
        .size = sizeof settings,
        .fps = FPS,
        .session = &session,
        .seam = given->seam,
        .min_latency = (double)given->delay_percent / 100 * WORLD_CHUNK_SIZE / FPS,
        .clock = given->real_time ? NULL : simulated_seconds,
        .clock_context = run,
    };
    run->is_real_time = given->real_time;
    return sinew_stream_create(model, &settings, &run->stream, error);
}

static sinew_status observe(streaming *run, const world_view *view, sinew_error *error)
{
    sinew_frame frame;
    sinew_observation observation = observation_of(view, &frame);
    observation.seed = (uint64_t)run->ticks;
    sinew_status status = sinew_stream_observe(run->stream, &observation, error);
    return status != SINEW_OK || run->is_real_time ? status : sinew_stream_wait(run->stream, error);
}

static void await_next_tick(streaming *run, struct timespec *due)
{
    run->ticks++;
    due->tv_nsec += NANOSECONDS / FPS;
    due->tv_sec += due->tv_nsec / NANOSECONDS;
    due->tv_nsec %= NANOSECONDS;
    if (run->is_real_time)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

static sinew_stream_status status_of(const streaming *run)
{
    sinew_stream_status status = {.size = sizeof status};
    sinew_stream_describe(run->stream, &status, NULL);
    return status;
}

static void measure_seam(streaming *run, const float *before, const float *after, bool is_steady)
{
    double jump = hypot((double)after[0] - before[0], (double)after[1] - before[1]);
    run->largest_jump = fmax(run->largest_jump, jump);
    run->seams++;
    if (!is_steady)
        return;

    run->largest_steady_jump = fmax(run->largest_steady_jump, jump);
    run->total_steady_jump += jump;
    run->steady_seams++;
}

sinew_status streaming_play(streaming *run, world *scene, animation *film, sinew_error *error)
{
    float last[WORLD_ACTION_SIZE] = {0};
    uint64_t chunks = 0;
    int steady_from = 0;
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);

    while (scene->outcome == WORLD_RUNNING) {
        world_view view;
        world_observe(scene, &view);

        float action[WORLD_ACTION_SIZE];
        sinew_tick tick;
        if (observe(run, &view, error) != SINEW_OK ||
            sinew_stream_take(run->stream, action, WORLD_ACTION_SIZE, &tick, error) != SINEW_OK)
            return error->status;

        if (tick != SINEW_TICK_WAITING) {
            uint64_t chunks_now = status_of(run).predictions;
            if (scene->steps > 0 && chunks_now != chunks)
                measure_seam(run, last, action, scene->steps >= steady_from);
            chunks = chunks_now;
            memcpy(last, action, sizeof last);

            int held = scene->held_block;
            world_step(scene, action);
            if (scene->held_block != held)
                steady_from = scene->steps + SETTLING_TICKS;
            animation_add(film, scene, &view);
        }
        await_next_tick(run, &due);
    }
    return sinew_stream_reset(run->stream, NULL, 0, error);
}

void streaming_report(const streaming *run, const options *given, size_t successes)
{
    sinew_stream_status status = status_of(run);
    double mean_jump = run->total_steady_jump / fmax((double)run->steady_seams, 1);
    if (given->json) {
        printf("{\"episodes\": %zu, \"successes\": %zu, \"moving_ticks\": %" PRIu64
               ", \"holding_ticks\": %" PRIu64
               ", \"seams\": %zu, \"largest_jump\": %.3f, \"largest_steady_jump\": %.3f, "
               "\"mean_steady_jump\": %.3f}\n",
               given->episodes, successes, status.moving_ticks, status.holding_ticks, run->seams,
               run->largest_jump, run->largest_steady_jump, mean_jump);
        return;
    }

    printf("success    %zu of %zu episodes\n", successes, given->episodes);
    printf("pauses     %" PRIu64 " ticks, beside %" PRIu64 " that moved\n", status.holding_ticks,
           status.moving_ticks);
    printf("jumps      at most %.1f pixels, over %zu seams\n", run->largest_jump, run->seams);
    printf("           at most %.1f and %.2f on average, while the goal stays\n",
           run->largest_steady_jump, mean_jump);
}
