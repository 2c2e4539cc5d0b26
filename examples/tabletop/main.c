/* A SmolVLA policy drives a simulated gripper from pixels and an instruction, in closed loop.
 *
 * Here the arm waits for each prediction. In streaming.c it does not. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <sinew.h>

#include "observation.h"
#include "streaming.h"

enum {
    ANIMATED_EPISODES = 5,
    CHUNK_VALUES = WORLD_CHUNK_SIZE * WORLD_ACTION_SIZE,
    EXIT_USAGE = 2
};

typedef struct demo {
    sinew_model *model;
    sinew_session *session; /* or else a stream */
    streaming live;
    sinew_error error;

    size_t successes, predictions;
    double *latencies; /* of each prediction, in milliseconds */
} demo;

/* ---- Using sinew ---- */

static sinew_status load(demo *run, const options *given)
{
    sinew_load_options model_options = {
        .size = sizeof model_options,
        .precision = given->precision,
        .device = given->device,
        .threads = given->threads,
    };
    sinew_status status = sinew_model_load(given->policy, &model_options, &run->model, &run->error);
    if (status != SINEW_OK)
        return status;

    const sinew_model_info *info = sinew_model_describe(run->model);
    for (size_t index = 0; index < info->warning_count; index++)
        fprintf(stderr, "tabletop: warning: %s\n", info->warnings[index]);

    if (given->streams)
        return streaming_open(&run->live, run->model, given, &run->error);

    sinew_session_options session_options = {
        .size = sizeof session_options,
        .threads = given->threads,
    };
    return sinew_session_create(run->model, &session_options, &run->session, &run->error);
}

static sinew_status predict(demo *run, const world_view *view, float *actions)
{
    sinew_frame frame;
    sinew_observation observation = observation_of(view, &frame);

    /* Only so that LeRobot can be given the same noise. A robot would set `seed` instead. */
    observation.noise = view->noise;
    observation.noise_size = CHUNK_VALUES;
    return sinew_predict(run->session, &observation, actions, CHUNK_VALUES, &run->error);
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* One episode: look, predict a chunk of actions, take them, and look again. */
static sinew_status play(demo *run, world *scene, animation *film)
{
    while (scene->outcome == WORLD_RUNNING) {
        world_view view;
        world_observe(scene, &view);
        if (scene->steps == 0)
            animation_add(film, scene, &view);

        float actions[CHUNK_VALUES];
        double start = milliseconds();
        sinew_status status = predict(run, &view, actions);
        if (status != SINEW_OK)
            return status;
        run->latencies[run->predictions++] = milliseconds() - start;

        for (int row = 0; row < WORLD_CHUNK_SIZE && scene->outcome == WORLD_RUNNING; row++) {
            world_step(scene, &actions[row * WORLD_ACTION_SIZE]);
            animation_add(film, scene, &view);
        }
    }

    return SINEW_OK;
}

/* ---- Scoring ---- */

static int compare_latencies(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void report(demo *run, const options *given)
{
    qsort(run->latencies, run->predictions, sizeof *run->latencies, compare_latencies);
    double median = run->latencies[run->predictions / 2];
    double p99 = run->latencies[run->predictions * 99 / 100];

    const sinew_model_info *info = sinew_model_describe(run->model);
    size_t threads = sinew_session_describe(run->session)->threads;

    if (given->json) {
        printf("{\"episodes\": %zu, \"successes\": %zu, \"predictions\": %zu, \"median_ms\": %.3f, "
               "\"p99_ms\": %.3f, \"precision\": \"%s\", \"isa\": \"%s\", \"threads\": %zu, "
               "\"device\": \"%s\"}\n",
               given->episodes, run->successes, run->predictions, median, p99, info->precision,
               info->isa, threads, info->device);
        return;
    }

    printf("success    %zu of %zu episodes (%.0f%%)\n", run->successes, given->episodes,
           100.0 * (double)run->successes / (double)given->episodes);
    printf("latency    median %.2f ms, p99 %.2f ms, over %zu predictions\n", median, p99,
           run->predictions);
    printf("engine     %s, %s kernels, %zu thread%s\n", info->precision, info->isa, threads,
           threads == 1 ? "" : "s");
    if (info->npu)
        printf("npu        Hexagon v%u%s\n", info->npu->version,
               info->npu->emulator ? ", a stand-in, so the latencies are emulated" : "");
    if (given->animation)
        printf("animation  %s\n", given->animation);
}

static int play_all(demo *run, const options *given)
{
    animation *film = given->animation ? animation_open(given->animation) : NULL;
    if (given->animation && !film) {
        fprintf(stderr, "tabletop: cannot create %s: %s\n", given->animation, strerror(errno));
        return EXIT_FAILURE;
    }

    sinew_status status = SINEW_OK;
    for (size_t episode = 0; episode < given->episodes && status == SINEW_OK; episode++) {
        world scene;
        world_reset(&scene, episode);
        animation *shown = episode < ANIMATED_EPISODES ? film : NULL;
        status = given->streams ? streaming_play(&run->live, &scene, shown, &run->error)
                                : play(run, &scene, shown);
        run->successes += scene.outcome == WORLD_SUCCEEDED;
    }

    if (!animation_close(film)) {
        fprintf(stderr, "tabletop: cannot write %s; is the disk full?\n", given->animation);
        return EXIT_FAILURE;
    }
    if (status != SINEW_OK) {
        fprintf(stderr, "tabletop: %s\n", run->error.message);
        return EXIT_FAILURE;
    }

    if (given->streams)
        streaming_report(&run->live, given, run->successes);
    else
        report(run, given);
    if (run->successes < given->required_successes) {
        fprintf(stderr, "tabletop: %zu episodes succeeded, but --require asks for %zu\n",
                run->successes, given->required_successes);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    options given;
    if (!options_parse(count, arguments, &given))
        return EXIT_USAGE;
    if (given.help) {
        fputs(OPTIONS_USAGE, stdout);
        return EXIT_SUCCESS;
    }

    int exit_status = EXIT_FAILURE;
    demo run = {.latencies = calloc(given.episodes * WORLD_PLAN_LIMIT, sizeof(double))};
    if (!run.latencies)
        fputs("tabletop: out of memory; ask for fewer --episodes\n", stderr);
    else if (load(&run, &given) != SINEW_OK)
        fprintf(stderr, "tabletop: %s\n", run.error.message);
    else
        exit_status = play_all(&run, &given);

    sinew_stream_free(run.live.stream);
    sinew_session_free(run.session);
    sinew_model_free(run.model);
    free(run.latencies);
    return exit_status;
}
