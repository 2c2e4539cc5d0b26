#include "server/clients/robot.h"

#include <math.h>
#include <string.h>

#include "server/protocols/lerobot_resize.h"
#include "tabletop/world.h"

#define SEED_OPTION "--seed", "7"

enum {
    SEED = 7,
    EPISODES = 10,
    REQUIRED_SUCCESSES = 9,
    SLOW_SIDE = 2000
};

typedef struct {
    const RobotClient *client;
    const Served *served;
    const sinew_model *model;
    const char *folder;
    void *connection;
} Robot;

RobotReply robot_ask(const RobotClient *client, void *connection,
                     const sinew_observation *observation)
{
    client->send(connection, observation);
    return client->receive(connection);
}

bool starts_chunk(const RobotReply *reply, const Chunk *expected, size_t action_size)
{
    size_t bytes = reply->rows * action_size * sizeof(float);
    return bytes > 0 && memcmp((const void *)&reply->chunk, (const void *)expected, bytes) == 0;
}

static void reconnect(Robot *robot)
{
    if (robot->connection)
        robot->client->close(robot->connection);
    robot->connection = robot->client->connect(robot->served, robot->model, robot->folder);
}

/* Every row that the protocol gives of one prediction. */
static void expect_chunk(Robot *robot, const sinew_observation *observation, const Chunk *expected)
{
    const sinew_model_info *info = sinew_model_describe(robot->model);
    size_t requests = robot->client->gives_one_action ? info->action_steps : 1;
    size_t rows = robot->client->gives_one_action ? 1 : info->chunk_size;
    const float *wanted = expected->values;
    for (size_t request = 0; request < requests; request++) {
        RobotReply reply = robot_ask(robot->client, robot->connection, observation);
        require(reply.rows == rows, "%zu rows came, not %zu: %s", reply.rows, rows, reply.error);
        for (size_t i = 0; i < rows * info->action_size; i++, wanted++)
            require(isfinite(*wanted) && reply.chunk.values[i] == *wanted,
                    "value %zu of reply %zu is %.9g, and not %.9g", i, request,
                    (double)reply.chunk.values[i], (double)*wanted);
    }
}

static void expect_error(Robot *robot, const char *mention)
{
    RobotReply reply = robot->client->receive(robot->connection);
    require(reply.rows == 0, "a bad request got actions");
    require(!reply.error[0] || strstr(reply.error, mention), "'%s' lacks '%s'", reply.error,
            mention);
    expect_logged(robot->served, mention);
    if (robot->client->closes_after_error)
        reconnect(robot);
}

static void expect_bad_requests_refused(Robot *robot, const sinew_observation *good)
{
    robot->client->send_malformed(robot->connection);
    expect_error(robot, "");

    float state[CHUNK_CAPACITY] = {NAN};
    sinew_observation invalid = *good;
    *(good->state_size > 0 ? &invalid.state : &invalid.environment_state) = state;
    robot->client->send(robot->connection, &invalid);
    expect_error(robot, "not finite");
}

const sinew_frame *declared_frames(const sinew_model *model, const sinew_observation *observation,
                                   Region *region)
{
    Error error = {0};
    sinew_frame *frames = region_allocate(region, observation->frame_count, sizeof *frames, &error);
    for (size_t i = 0; frames && i < observation->frame_count; i++) {
        const sinew_camera_info *camera = sinew_find_camera(model, observation->frames[i].camera);
        frames[i] =
            stretch_frame(observation->frames[i], camera->width, camera->height, region, &error);
    }
    require(!failed(&error), "%s", error.message);
    return frames;
}

void expect_served_chunks(const RobotClient *client, const Fixture *fixture)
{
    sinew_observation observation = fixture->observation;
    observation.noise = NULL;
    observation.noise_size = 0;
    observation.seed = SEED;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    observation.wants_continuous_gripper =
        client->converts_gripper && strcmp(sinew_model_describe(model)->architecture, "groot") == 0;
    Region region = {0};
    if (client->stretches_frames)
        observation.frames = declared_frames(model, &observation, &region);

    /* A policy with a history has seen more by its second chunk. */
    sinew_session *session = create_session(model, (sinew_session_options){0});
    Chunk expected = predict(session, &observation);
    Chunk second = client->skips_ticks ? expected : predict(session, &observation);
    size_t ticks = client->gives_one_action ? sinew_model_describe(model)->action_steps : 1;
    for (size_t tick = 1; tick < smaller(ticks, sinew_model_describe(model)->observation_steps);
         tick++)
        second = predict(session, &observation);
    sinew_session_free(session);

    Served served = serve(fixture->folder.text, client->protocol, COMMAND(SEED_OPTION));
    Robot robot = {client, &served, model, fixture->folder.text, NULL};
    reconnect(&robot);
    expect_chunk(&robot, &observation, &expected);
    expect_chunk(&robot, &observation, &second);
    reconnect(&robot);
    expect_bad_requests_refused(&robot, &observation);
    expect_chunk(&robot, &observation, &expected);
    assert_int_equal(metric(&served, OUTCOME("refused")), 2);

    /* With the client still connected. */
    stop_serving(served);
    client->close(robot.connection);
    region_free(&region);
    sinew_model_free(model);
}

static const RobotClient *client_under_test;

static void serves_the_chunk_of_the_library(void **state)
{
    expect_served_chunks(client_under_test, *state);
}

int check_every_policy(const RobotClient *client)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(serves_the_chunk_of_the_library, "act_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "act_renamed_relative"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "bitvla_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "diffusion_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "evo1_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "evo1_original"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "groot_n15_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "groot_n16_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "groot_n17_grouped"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "octo_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "openvla_oft_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "pi05_openpi"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "pi0_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "../older_policies/pi0_0_3"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "smolvla_basic"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "turbovla_robotwin"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "vla_adapter_pro"),
        FIXTURE_TEST(serves_the_chunk_of_the_library, "vla_jepa_basic"),
    };
    client_under_test = client;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

static bool solves_episode(Robot *robot, uint64_t seed)
{
    world scene;
    world_reset(&scene, seed);
    reconnect(robot);
    while (scene.outcome == WORLD_RUNNING) {
        world_view view;
        world_observe(&scene, &view);
        sinew_frame frame = {"top", view.pixels, WORLD_SIDE, WORLD_SIDE, 0, SINEW_PIXELS_RGB};
        sinew_observation observation = {.frames = &frame,
                                         .frame_count = 1,
                                         .state = view.state,
                                         .state_size = WORLD_STATE_SIZE,
                                         .task = view.task};

        RobotReply reply = robot_ask(robot->client, robot->connection, &observation);
        require(reply.rows > 0, "refused: %s", reply.error);
        for (size_t row = 0; row < reply.rows; row++)
            world_step(&scene, reply.chunk.values + row * WORLD_ACTION_SIZE);
    }
    return scene.outcome == WORLD_SUCCEEDED;
}

void expect_demo_solved(const RobotClient *client)
{
    sinew_model *model;
    assert_int_equal(sinew_model_load(DEMO_POLICY, NULL, &model, NULL), SINEW_OK);
    Served served = serve(DEMO_POLICY, client->protocol, COMMAND("--threads", "1"));
    Robot robot = {client, &served, model, DEMO_POLICY, NULL};

    size_t successes = 0;
    for (uint64_t seed = 0; seed < EPISODES; seed++)
        successes += solves_episode(&robot, seed);
    require(successes >= REQUIRED_SUCCESSES, "%zu of %d episodes succeeded", successes, EPISODES);

    client->close(robot.connection);
    stop_serving(served);
    sinew_model_free(model);
}

sinew_observation slow_observation(Fixture *fixture)
{
    sinew_frame *frames = fixture_allocate(fixture, MAX_FRAMES, sizeof *frames);
    sinew_observation slow = fixture->observation;
    uint8_t *pixels = fixture_allocate(fixture, SLOW_SIDE * SLOW_SIDE, 3);
    for (size_t i = 0; i < slow.frame_count; i++)
        frames[i] = (sinew_frame){slow.frames[i].camera, pixels, SLOW_SIDE, SLOW_SIDE / 4, 0, 0};
    slow.frames = frames;
    return slow;
}

void expect_vanished_client_cancelled(const RobotClient *client)
{
    Fixture *fixture = fixture_open("act_basic");
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    Chunk expected =
        predict_in_new_session(model, (sinew_session_options){0}, &fixture->observation);

    sinew_observation slow = slow_observation(fixture);

    Served served = serve(fixture->folder.text, client->protocol, COMMAND("--isa", "portable"));
    Robot leaver = {client, &served, model, fixture->folder.text, NULL};
    Robot stayer = leaver;
    reconnect(&leaver);
    client->send(leaver.connection, &slow);
    await_metric(&served, "sinew_running", 1);
    client->close(leaver.connection);

    reconnect(&stayer);
    expect_chunk(&stayer, &fixture->observation, &expected);
    await_metric(&served, OUTCOME("cancelled"), 1);

    client->close(stayer.connection);
    stop_serving(served);
    sinew_model_free(model);
    fixture_close(fixture);
}
