/* What a stream's calls cost a 30 Hz control loop while every processor predicts, back to back
 * (`make bench-stream`). Usage: bench_stream MODEL [TICKS] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/bench/measures.h"
#include "cli/typical_observation.h"

#define MOST_TAKE_MICROSECONDS 50.0

enum {
    FPS = 30,
    USUAL_TICKS = 1800,
    NANOSECONDS = 1000000000,
    GREY = 128
};

static sinew_observation plain_observation(const sinew_model_info *info, Region *region,
                                           Error *error)
{
    sinew_frame *frames = region_allocate(region, info->camera_count, sizeof *frames, error);
    for (size_t i = 0; frames && i < info->camera_count; i++) {
        const sinew_camera_info *camera = info->cameras[i];
        size_t bytes = 3 * camera->width * camera->height;
        uint8_t *pixels = region_allocate(region, bytes, 1, error);
        frames[i] = (sinew_frame){camera->name, pixels ? memset(pixels, GREY, bytes) : NULL,
                                  .width = camera->width, .height = camera->height};
    }
    return typical_observation(info, frames, info->camera_count,
                               "put the red block in the blue bowl");
}

/* Returns the p99. */
static double report_times(const char *call, double *times, size_t count)
{
    double median = sort_for_median(times, count);
    printf("%-8s median %7.1f us   p99 %7.1f us   most %7.1f us\n", call, median,
           times[count * 99 / 100], times[count - 1]);
    return times[count * 99 / 100];
}

static bool measure(sinew_stream *stream, const sinew_model_info *info, size_t ticks,
                    Region *region, Error *error)
{
    sinew_observation observation = plain_observation(info, region, error);
    double *observing = region_allocate(region, ticks, sizeof(double), error);
    double *taking = region_allocate(region, ticks, sizeof(double), error);
    float *action = region_allocate(region, info->action_size, sizeof(float), error);
    if (failed(error) || sinew_stream_observe(stream, &observation, error) != SINEW_OK ||
        sinew_stream_wait(stream, error) != SINEW_OK)
        return false;

    for (size_t i = 0; i < ticks; i++) {
        sinew_tick tick;
        double start = clock_seconds();
        if (sinew_stream_observe(stream, &observation, error) != SINEW_OK)
            return false;

        /* Half a tick apart, so that chunks arrive in both calls and each finds cold caches. */
        const struct timespec half_tick = {.tv_nsec = NANOSECONDS / FPS / 2};
        observing[i] = (clock_seconds() - start) * 1e6;
        nanosleep(&half_tick, NULL);
        start = clock_seconds();
        sinew_stream_take(stream, action, info->action_size, &tick, error);
        taking[i] = (clock_seconds() - start) * 1e6;
        nanosleep(&half_tick, NULL);
    }

    sinew_stream_status status = {.size = sizeof status};
    sinew_stream_describe(stream, &status, NULL);
    printf("%s: %zu ticks, %zu of them held, and %zu chunks of %zu x %zu in %.0f ms each\n",
           info->architecture, ticks, (size_t)status.holding_ticks, (size_t)status.predictions,
           info->chunk_size, info->action_size, status.latency * 1e3);
    report_times("observe", observing, ticks);
    return report_times("take", taking, ticks) < MOST_TAKE_MICROSECONDS ||
           fail(error, SINEW_UNSUPPORTED, "taking an action misses its target of %g us at p99",
                MOST_TAKE_MICROSECONDS);
}

int main(int count, char **arguments)
{
    size_t ticks = count == 3 ? strtoul(arguments[2], NULL, 10) : USUAL_TICKS;
    if (count < 2 || count > 3 || ticks == 0) {
        fputs("usage: bench_stream MODEL [TICKS]\n", stderr);
        return 2;
    }

    Error error = {0};
    Region region = {0};
    sinew_model *model = NULL;
    sinew_stream *stream = NULL;
    sinew_stream_options options = {.size = sizeof options, .fps = FPS, .interval = 1};
    bool is_met = sinew_model_load(arguments[1], NULL, &model, &error) == SINEW_OK &&
                  sinew_stream_create(model, &options, &stream, &error) == SINEW_OK &&
                  measure(stream, sinew_model_describe(model), ticks, &region, &error);
    if (!is_met)
        fprintf(stderr, "bench_stream: %s\n", error.message);

    sinew_stream_free(stream);
    sinew_model_free(model);
    region_free(&region);
    return !is_met;
}
