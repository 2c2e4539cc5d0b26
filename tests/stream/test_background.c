/* A stream's calls while its prediction is stuck, and from several threads. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "support/allocations.h"
#include "support/loop.h"

/* Stops the next prediction at its first operation. A call that waited for it would hang. */
typedef struct {
    atomic_bool is_shut;
    sem_t reached, opened;
    sinew_session_options options;
} Gate;

static void pass_gate(void *context, const Timing *timing)
{
    (void)timing;
    Gate *gate = context;
    if (atomic_exchange(&gate->is_shut, false)) {
        sem_post(&gate->reached);
        sem_wait(&gate->opened);
    }
}

static Loop *open_gated(Fixture *fixture, Gate *gate)
{
    *gate = (Gate){.options = {.size = sizeof gate->options,
                               .threads = 2,
                               .allow_missing_cameras = true,
                               .diagnostics = &(Diagnostics){.on_timing = pass_gate},
                               .observer_context = gate}};
    sem_init(&gate->reached, 0, 0);
    sem_init(&gate->opened, 0, 0);
    return loop_open(
        fixture,
        (sinew_stream_options){.session = &gate->options, .seam = SINEW_SEAM_CUT, .interval = 1});
}

static void start_stuck(Loop *loop, Gate *gate)
{
    gate->is_shut = true;
    loop_observe(loop);
    sem_wait(&gate->reached);
}

static void release(Loop *loop, Gate *gate)
{
    sem_post(&gate->opened);
    assert_int_equal(sinew_stream_wait(loop->stream, NULL), SINEW_OK);
}

/* Takes two rows while a prediction is stuck, and observes after each. */
static void go_on_meanwhile(Loop *loop, Gate *gate)
{
    Chunk first = chunk_at(loop, 0, 0, NULL);
    loop_start(loop);

    start_stuck(loop, gate);
    expect_row(loop, loop_take(loop), &first, 1);
    loop_observe(loop);
    expect_row(loop, loop_take(loop), &first, 2);
    loop_observe(loop);
    assert_true(loop_status(loop).is_predicting);
}

/* The observation of tick 3 is waiting, and that of tick 2 is never seen. */
static void expect_wait_to_use_the_newest_observation(Loop *loop)
{
    assert_int_equal(sinew_stream_wait(loop->stream, NULL), SINEW_OK);
    Chunk newest = chunk_at(loop, 3, 2, NULL);
    expect_row(loop, loop_take(loop), &newest, 0);

    sinew_stream_status status = loop_status(loop);
    assert_int_equal(status.observations, 4);
    assert_int_equal(status.dropped_observations, 1);
}

static void goes_on_meanwhile_and_then_uses_the_newest_observation(void **state)
{
    Gate gate;
    Loop *loop = open_gated(*state, &gate);
    go_on_meanwhile(loop, &gate);
    sem_post(&gate.opened);
    while (loop_status(loop).is_predicting)
        sched_yield();
    assert_int_equal(loop_status(loop).skipped_rows, 2);

    expect_wait_to_use_the_newest_observation(loop);
    loop_close(loop);
}

static void *open_later(void *context)
{
    Gate *gate = context;
    usleep(20 * 1000);
    sem_post(&gate->opened);
    return NULL;
}

static void waiting_gives_the_same_while_the_prediction_still_runs(void **state)
{
    Gate gate;
    Loop *loop = open_gated(*state, &gate);
    go_on_meanwhile(loop, &gate);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, open_later, &gate), 0);

    expect_wait_to_use_the_newest_observation(loop);
    pthread_join(thread, NULL);
    loop_close(loop);
}

static void predict_slowly(Loop *loop, Gate *gate, size_t ticks)
{
    start_stuck(loop, gate);
    loop->tick += ticks;
    release(loop, gate);
    loop_take(loop);
}

static bool is_about(double seconds, double ticks)
{
    return fabs(seconds - TICKS(ticks)) < 1e-9;
}

static void measures_the_warm_up_apart(void **state)
{
    Gate gate;
    Loop *loop = open_gated(*state, &gate);
    predict_slowly(loop, &gate, 21);
    sinew_stream_status status = loop_status(loop);
    assert_true(is_about(status.warm_up_latency, 21) && status.peak_latency == 0);
    assert_int_equal(status.skipped_rows, 0);

    predict_slowly(loop, &gate, 3);
    for (size_t i = 0; i < 15; i++)
        predict_slowly(loop, &gate, 2);
    status = loop_status(loop);
    assert_true(is_about(status.latency, 2) && is_about(status.peak_latency, 3));

    predict_slowly(loop, &gate, 1);
    assert_true(is_about(loop_status(loop).peak_latency, 2));
    loop_close(loop);
}

static void a_reset_drops_the_running_prediction(void **state)
{
    Gate gate;
    Loop *loop = open_gated(*state, &gate);
    loop_start(loop);
    start_stuck(loop, &gate);
    assert_int_equal(sinew_stream_reset(loop->stream, NULL, 0, NULL), SINEW_OK);
    assert_int_equal(loop_take(loop).kind, SINEW_TICK_WAITING);

    loop_observe(loop);
    release(loop, &gate);
    Chunk chunk = chunk_at(loop, 2, 0, NULL);
    expect_row(loop, loop_take(loop), &chunk, 0);
    assert_int_equal(loop_status(loop).failures, 0);
    loop_close(loop);
}

static void keeps_its_own_copy_of_an_observation(void **state)
{
    Gate gate;
    Loop *loop = open_gated(*state, &gate);
    start_stuck(loop, &gate);
    assert_int_equal(sinew_stream_reset(loop->stream, NULL, 0, NULL), SINEW_OK);

    /* The first frame becomes BGRX with a stride, in memory that is then overwritten. */
    sinew_observation observation = sensed_at(*state, 0);
    sinew_frame frames[MAX_FRAMES];
    memcpy(frames, observation.frames, observation.frame_count * sizeof *frames);
    size_t width = frames[0].width;
    size_t stride = 4 * width + 5;
    uint8_t *pixels = fixture_allocate(*state, frames[0].height, stride);
    for (size_t i = 0; i < frames[0].height * width * 3; i++)
        pixels[i / 3 / width * stride + i / 3 % width * 4 + 2 - i % 3] = frames[0].pixels[i];
    frames[0] =
        (sinew_frame){frames[0].camera, pixels, width, frames[0].height, stride, SINEW_PIXELS_BGRX};
    char *task = strdup(observation.task);
    observation.frames = frames;
    observation.task = task;

    assert_int_equal(sinew_stream_observe(loop->stream, &observation, NULL), SINEW_OK);
    memset(pixels, 0, frames[0].height * stride);
    memset(frames, 0, sizeof frames);
    memset((float *)observation.state, 0, observation.state_size * sizeof(float));
    memset(task, 0, strlen(task));
    free(task);

    release(loop, &gate);
    Chunk chunk = chunk_at(loop, 0, 0, NULL);
    expect_row(loop, loop_take(loop), &chunk, 0);
    loop_close(loop);
}

static void allocates_nothing_once_it_runs(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){.min_latency = TICKS(1.5)});
    for (size_t tick = 0; tick < 10; tick++)
        loop_tick(loop);

    uint64_t predictions = loop_status(loop).predictions;
    size_t before = allocation_count();
    for (size_t tick = 0; tick < 10; tick++) {
        sinew_stream_observe(loop->stream, &loop->fixture->observation, NULL);
        sinew_stream_wait(loop->stream, NULL);
        loop_take(loop);
    }
    assert_int_equal(allocation_count(), before);
    assert_true(loop_status(loop).predictions > predictions);
    loop_close(loop);
}

typedef struct {
    const Loop *loop;
    atomic_bool is_over, has_failed;
} Camera;

static void *film(void *context)
{
    Camera *camera = context;
    const Loop *loop = camera->loop;
    while (!camera->is_over) {
        if (sinew_stream_observe(loop->stream, &loop->fixture->observation, NULL) != SINEW_OK)
            camera->has_failed = true;
        sched_yield();
    }
    return NULL;
}

/* For the thread sanitizer. It ends by freeing a stream that is at work. */
static void one_thread_observes_while_another_takes_and_resets(void **state)
{
    Camera camera = {.loop = loop_open(*state, (sinew_stream_options){0})};
    Loop *loop = (Loop *)camera.loop;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, film, &camera), 0);

    bool are_finite = true;
    for (size_t moves = 0; moves < 60 && !camera.has_failed; sched_yield()) {
        Action action = loop_take(loop);
        are_finite &= action.kind == SINEW_TICK_WAITING || isfinite(action.values[0]);
        moves += action.kind == SINEW_TICK_MOVING;
        if (action.kind == SINEW_TICK_MOVING && moves % 17 == 0)
            sinew_stream_reset(loop->stream, NULL, 0, NULL);
    }

    camera.is_over = true;
    pthread_join(thread, NULL);
    assert_true(are_finite && !camera.has_failed);
    loop_close(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(goes_on_meanwhile_and_then_uses_the_newest_observation, "smolvla_basic"),
        FIXTURE_TEST(waiting_gives_the_same_while_the_prediction_still_runs, "smolvla_basic"),
        FIXTURE_TEST(measures_the_warm_up_apart, "smolvla_basic"),
        FIXTURE_TEST(a_reset_drops_the_running_prediction, "smolvla_basic"),
        FIXTURE_TEST(keeps_its_own_copy_of_an_observation, "smolvla_basic"),
        FIXTURE_TEST(allocates_nothing_once_it_runs, "smolvla_basic"),
        FIXTURE_TEST(one_thread_observes_while_another_takes_and_resets, "smolvla_basic"),
        FIXTURE_TEST(one_thread_observes_while_another_takes_and_resets, "diffusion_no_images"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
