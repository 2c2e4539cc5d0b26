/* `--rtc`: each chunk is the C API's, for the overlap that the client's timesteps imply. */
#include <math.h>
#include <string.h>

#include "server/clients/lerobot.h"
#include "support/fixture_edit.h"

/* At this rate any wait that is measured by the clock outlasts a chunk, on every machine. */
#define RTC "--rtc", "--seed", "0", "--threads", "1", "--fps", "1000000000"

enum {
    CHUNK_ROWS = 20,
    KEPT_WAITS = 16
};

static const RobotClient *const CLIENT = &LEROBOT_CLIENT;

typedef struct {
    Fixture *fixture;
    Runner runner;
    Served served;
    sinew_guidance guidance;
} Scene;

typedef struct {
    const Scene *scene;
    Lerobot *link;
    sinew_observation observation;
    Chunk state;

    /* Of the last chunk that it was sent. */
    Chunk last, last_state;
    size_t last_rows;
} Robot;

static Scene open_scene(const char *name, Command options)
{
    Fixture *fixture = fixture_open(name);
    edit_json(fixture, "config.json", "/chunk_size", path_format("%d", CHUNK_ROWS).text);
    return (Scene){fixture, runner_open(fixture, SINEW_PRECISION_DEFAULT),
                   .served = serve(fixture->folder.text, "lerobot", options)};
}

static void close_scene(Scene *scene)
{
    stop_serving(scene->served);
    runner_close(scene->runner);
    fixture_close(scene->fixture);
}

static Robot *connect_robot(const Scene *scene)
{
    Fixture *fixture = scene->fixture;
    const sinew_model *model = scene->runner.model;
    Robot *robot = fixture_allocate(fixture, 1, sizeof *robot);
    *robot = (Robot){scene, CLIENT->connect(&scene->served, model, fixture->folder.text),
                     .observation = fixture->observation};

    sinew_observation *observation = &robot->observation;
    memcpy(robot->state.values, observation->state, observation->state_size * sizeof(float));
    observation->state = robot->state.values;
    observation->noise = NULL;
    observation->noise_size = 0;
    observation->frames = declared_frames(model, observation, &fixture->region);
    return robot;
}

static void observe(Robot *robot, size_t timestep, bool has_moved)
{
    robot->state.values[1] += has_moved ? 3 : 0;
    robot->link->timestep = timestep;
    robot->link->must_go = has_moved;
    assert_int_equal(lerobot_observe(robot->link, &robot->observation), GRPC_OK);
}

/* The robot has got so far when it queues its chunk. The server drops this observation. */
static void pass_ticks(Robot *robot, size_t timestep)
{
    observe(robot, timestep, false);
}

/* The client waits for a chunk all the time, so the observation starts a prediction at once. */
static void ask(Robot *robot, size_t timestep)
{
    lerobot_poll(robot->link);
    observe(robot, timestep, true);
}

/* For an observation that comes before the client waits, as the first does with instructions. */
static void ask_early(Robot *robot, size_t timestep)
{
    observe(robot, timestep, true);
    lerobot_poll(robot->link);
}

/* It must be guided by so many of the last chunk's final rows. */
static void expect_chunk(Robot *robot, size_t rows, size_t delay)
{
    Runner runner = robot->scene->runner;
    const sinew_model_info *info = sinew_model_describe(runner.model);
    size_t width = info->action_size;
    sinew_overlap overlap = {.size = sizeof overlap,
                             .normalised_actions =
                                 robot->last.values + (robot->last_rows - rows) * width,
                             .rows = rows,
                             .delay = delay,
                             .guidance = robot->scene->guidance,
                             .state = robot->last_state.values};
    sinew_observation observation = robot->observation;
    observation.overlap = rows > 0 ? &overlap : NULL;
    Chunk expected = predict(runner.session, &observation);

    RobotReply reply = CLIENT->receive(robot->link);
    require(starts_chunk(&reply, &expected, width),
            "timestep %zu lacks an overlap of %zu with a delay of %zu: %s\n%s",
            robot->link->timestep, rows, delay, reply.error, served_log(&robot->scene->served));
    memcpy(robot->last.values, sinew_session_describe(runner.session)->normalised_actions,
           reply.rows * width * sizeof(float));
    robot->last_rows = reply.rows;
    robot->last_state = robot->state;
}

/* It ends with a chunk from timestep 5, whose wait is the first to be counted in ticks. */
static Robot *start_robot(const Scene *scene)
{
    Robot *robot = connect_robot(scene);
    ask_early(robot, 0);
    expect_chunk(robot, 0, 0);
    ask(robot, 5);
    expect_chunk(robot, 15, 15);
    return robot;
}

/* This policy's actions are relative, and the robot moves between chunks. */
static void the_delay_is_the_rows_that_were_executed(void **state)
{
    (void)state;
    Scene scene = open_scene("pi0_basic", COMMAND(RTC));
    Robot *robot = start_robot(&scene);

    /* The client drops the first row too, and the first wait no longer counts. */
    pass_ticks(robot, 7);
    ask(robot, 11);
    expect_chunk(robot, 14, 3);
    expect_logged(&scene.served, "ms overlap=14 delay=3\n");

    /* One that came during the last prediction runs next, and the client is then silent. */
    ask_early(robot, 15);
    expect_chunk(robot, 16, 5);
    ask(robot, 25);
    expect_chunk(robot, 10, 5);

    /* The delay ends with the rows. */
    ask(robot, 42);
    expect_chunk(robot, 3, 3);

    /* The robot ran out of rows, so the clock measures that wait. */
    pass_ticks(robot, 44);
    ask(robot, 50);
    expect_chunk(robot, 12, 12);
    CLIENT->close(robot->link);
    close_scene(&scene);
}

static void rows_that_passed_while_an_observation_waited_are_counted(void **state)
{
    (void)state;
    Scene scene = open_scene("smolvla_empty_cameras", COMMAND(RTC));
    Robot *robot = start_robot(&scene);

    /* It comes back to the predicted state, so the older observation is the one that runs. */
    Chunk predicted = robot->state;
    observe(robot, 6, true);
    Chunk moved = robot->state;
    robot->state = predicted;
    pass_ticks(robot, 8);
    robot->state = moved;
    robot->link->timestep = 6;
    lerobot_poll(robot->link);
    expect_chunk(robot, 19, 1 + 2 + 3);

    /* That wait of 3 is forgotten in time. */
    for (size_t i = 1; i <= KEPT_WAITS; i++) {
        ask(robot, 6 + 2 * i);
        expect_chunk(robot, 18, i < KEPT_WAITS ? 4 : 1);
    }
    CLIENT->close(robot->link);
    close_scene(&scene);
}

static void each_client_has_its_own_rows_and_delay(void **state)
{
    (void)state;
    Scene scene = open_scene("pi05_openpi", COMMAND(RTC, "--rtc-horizon", "6", "--rtc-schedule",
                                                    "exp", "--rtc-weight", "2.5"));
    scene.guidance = (sinew_guidance){6, SINEW_SCHEDULE_EXPONENTIAL, 2.5f};
    Robot *first = start_robot(&scene);
    expect_logged(&scene.served, "the robot executes all the 6 rows of --rtc-horizon");

    /* Rows that a client was not sent are never executed. */
    Robot *second = connect_robot(&scene);
    second->link->actions_per_chunk = 8;
    second->state.values[0] += 10;
    ask_early(second, 5);
    expect_chunk(second, 0, 0);
    ask(second, 7);
    expect_chunk(second, 6, 6);

    pass_ticks(first, 8);
    pass_ticks(second, 8);
    ask(first, 10);
    ask(second, 10);
    expect_chunk(second, 5, 2);
    expect_chunk(first, 15, 4);
    CLIENT->close(first->link);
    CLIENT->close(second->link);
    close_scene(&scene);
}

static void the_rows_outlive_an_error_and_a_task_but_no_episode(void **state)
{
    (void)state;
    static const uint8_t empty[GRPC_PREFIX_BYTES];
    Scene scene = open_scene("smolvla_empty_cameras", COMMAND(RTC));
    Robot *robot = start_robot(&scene);

    /* The robot goes on with its queue in both cases. */
    float joint = robot->state.values[0];
    robot->state.values[0] = NAN;
    lerobot_poll(robot->link);
    assert_int_equal(lerobot_observe(robot->link, &robot->observation), GRPC_INVALID_ARGUMENT);
    robot->state.values[0] = joint;
    robot->observation.task = "open the drawer";
    observe(robot, 9, true);
    expect_chunk(robot, 16, 1);

    /* It has executed its last row, and is at rest. */
    ask(robot, 28);
    expect_chunk(robot, 0, 0);

    pass_ticks(robot, 32);
    ask(robot, 30);
    expect_chunk(robot, 0, 0);

    assert_int_equal(lerobot_call(robot->link, "Ready", empty, sizeof empty), GRPC_OK);
    robot->link->described = (Listing){0};
    ask_early(robot, 33);
    expect_chunk(robot, 0, 0);
    CLIENT->close(robot->link);
    close_scene(&scene);
}

static void without_the_flag_no_chunk_is_guided(void **state)
{
    (void)state;
    Scene scene = open_scene("smolvla_empty_cameras", COMMAND("--seed", "0"));
    Robot *robot = connect_robot(&scene);
    ask_early(robot, 0);
    expect_chunk(robot, 0, 0);
    ask(robot, 5);
    expect_chunk(robot, 0, 0);
    CLIENT->close(robot->link);
    close_scene(&scene);
}

static void expect_end(const char *model, Command options, int status, const char *cause)
{
    Outcome outcome =
        run_sinew(joined(COMMAND("serve", model, "--port", "0", "--monitor-port", "0"), options));
    require(outcome.status == status && strstr(outcome.errors, cause) && !outcome.output[0],
            "wanted '%s', but got %d and '%s'", cause, outcome.status, outcome.errors);
    outcome_free(outcome);
}

static void the_flags_are_refused_where_they_cannot_work(void **state)
{
    const Fixture *fixture = *state;
    const char *model = fixture->folder.text;
    Command lerobot = COMMAND("--protocol", "lerobot");
    expect_end(model, joined(lerobot, COMMAND("--rtc")), EXIT_REFUSED,
               "real-time chunking cannot guide this act policy");
    expect_end(model, COMMAND("--protocol", "openpi", "--rtc"), EXIT_USAGE,
               "--rtc is for --protocol lerobot");
    expect_end(model, joined(lerobot, COMMAND("--rtc-horizon", "5")), EXIT_USAGE, "need --rtc");
    expect_end(model, joined(lerobot, COMMAND("--rtc", "--rtc-weight", "0")), EXIT_USAGE,
               "--rtc-weight takes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_delay_is_the_rows_that_were_executed),
        cmocka_unit_test(rows_that_passed_while_an_observation_waited_are_counted),
        cmocka_unit_test(each_client_has_its_own_rows_and_delay),
        cmocka_unit_test(the_rows_outlive_an_error_and_a_task_but_no_episode),
        cmocka_unit_test(without_the_flag_no_chunk_is_guided),
        FIXTURE_TEST(the_flags_are_refused_where_they_cannot_work, "act_ensemble_no_images"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
