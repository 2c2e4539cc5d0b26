/* The lerobot protocol: LeRobot's own pickles, its server's rules, and what is refused. */
#include "image/samples.h"

#include "server/clients/lerobot.h"
#include "server/protocols/lerobot_resize.h"
#include "support/fixture_edit.h"

#define DEMO_POLICY SOURCE_DIR "/examples/tabletop/policy"
#define RECORDED SOURCE_DIR "/tests/fixtures/lerobot/"
#define CANCELLED "sinew_requests_total{outcome=\"cancelled\"}"

static const RobotClient *const CLIENT = &LEROBOT_CLIENT;
static const uint8_t EMPTY[GRPC_PREFIX_BYTES];

typedef struct {
    Fixture *fixture;
    sinew_model *model;
    Served served;
    Lerobot *robot;
    sinew_observation observation; /* with frames of the declared sizes */
} Scene;

static Lerobot *connect_to(const Scene *scene)
{
    return CLIENT->connect(&scene->served, scene->model, scene->fixture->folder.text);
}

static Scene open_scene(Fixture *fixture, Command options)
{
    Scene scene = {fixture, load_model(fixture, (sinew_load_options){0}),
                   serve(fixture->folder.text, "lerobot", joined(COMMAND("--seed", "0"), options)),
                   .observation = fixture->observation};
    scene.observation.noise = NULL;
    scene.observation.noise_size = scene.observation.seed = 0;
    scene.observation.frames = declared_frames(scene.model, &scene.observation, &fixture->region);
    scene.robot = connect_to(&scene);
    return scene;
}

static void close_scene(Scene *scene)
{
    CLIENT->close(scene->robot);
    stop_serving(scene->served);
    sinew_model_free(scene->model);
    fixture_close(scene->fixture);
}

static void expect_reply(Lerobot *robot, const Chunk *expected)
{
    RobotReply reply = CLIENT->receive(robot);
    require(starts_chunk(&reply, expected, sinew_model_describe(robot->model)->action_size),
            "the chunk differs, with %zu rows: %s", reply.rows, reply.error);
}

static void expect_chunk_of(Lerobot *robot, const sinew_observation *observation)
{
    Chunk expected = predict_in_new_session(robot->model, (sinew_session_options){0}, observation);
    expect_reply(robot, &expected);
}

static void expect_served(Lerobot *robot, const sinew_observation *observation)
{
    CLIENT->send(robot, observation);
    expect_chunk_of(robot, observation);
}

static void expect_refused(const Lerobot *robot, const char *cause)
{
    require(robot->outcome.status == GRPC_INVALID_ARGUMENT && strstr(robot->outcome.message, cause),
            "wanted '%s', but got %d and '%s'", cause, robot->outcome.status,
            robot->outcome.message);
}

static void check_resize(Row *row, void *unused)
{
    (void)unused;
    Extent source = take_extent(row);
    Extent target = take_extent(row);
    Region region = {0};
    Error error = {0};
    uint8_t *pixels = seeded_pixels(source);
    sinew_frame frame = {"", pixels, source.width, source.height, 0, SINEW_PIXELS_RGB};
    require_pixels(row, stretch_frame(frame, target.width, target.height, &region, &error).pixels,
                   target);
    region_free(&region);
    free(pixels);
}

static void the_resize_is_that_of_lerobots_server(void **state)
{
    (void)state;
    for_each_row(RECORDED "resizes.txt", check_resize, NULL);
}

static int send_recorded(Lerobot *robot, const char *name)
{
    size_t size;
    char *bytes = read_whole_file(path_format(RECORDED "%s.pkl", name).text, &size);
    int status = lerobot_send_pickle(robot, !strstr(name, "instructions"), bytes, size);
    free(bytes);
    return status;
}

static void expect_recorded_refusals(Lerobot *robot)
{
    static const char *const cases[][2] = {
        {"columns_4", "top is not stored row by row"},
        {"columns_5", "top is not stored row by row"},
        {"floats", "top has the dtype f4"},
        {"grey", "top has the shape [2, 2]"},
        {"unlisted", "names torch.Size, which is not among"},
        {"no_frame", "top is missing"},
        {"no_joint", "y.pos is missing"},
        {"text_joint", "y.pos is a string, but must be a number"},
        {"wide_joint", "y.pos has the shape [2]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        send_recorded(robot, cases[i][0]);
        expect_refused(robot, cases[i][1]);
    }
    CLIENT->send_malformed(robot);
    expect_refused(robot, "is a damaged pickle");
}

static void lerobots_own_pickles_are_read(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"instructions", "observation_4", "lerobot.async_inference.helpers\n"},
        {"instructions", "observation_5", "lerobot.async_inference.helpers\n"},
        {"instructions_0.3", "observation_0.3", "lerobot.scripts.server.helpers\n"}};
    sinew_model *model;
    assert_int_equal(sinew_model_load(DEMO_POLICY, NULL, &model, NULL), SINEW_OK);
    Served served = serve(DEMO_POLICY, "lerobot", COMMAND("--seed", "0"));
    Lerobot *robot = CLIENT->connect(&served, model, DEMO_POLICY);

    Region region = {0};
    uint8_t pixels[23 * 17 * 3];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)i;
    sinew_observation observation = {.size = sizeof observation,
                                     .frames = &(sinew_frame){"top", pixels, 23, 17, 0, 0},
                                     .frame_count = 1,
                                     .state = (const float[]){31.25f, 20.5f, 1, 0},
                                     .state_size = 4,
                                     .task = "put the red block in the blue bowl"};
    observation.frames = declared_frames(model, &observation, &region);
    Chunk expected = predict_in_new_session(model, (sinew_session_options){0}, &observation);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(lerobot_call(robot, "Ready", EMPTY, sizeof EMPTY), GRPC_OK);
        send_recorded(robot, cases[i][1]);
        expect_refused(robot, "no valid policy instructions");
        assert_int_equal(send_recorded(robot, cases[i][0]), GRPC_OK);
        assert_int_equal(send_recorded(robot, cases[i][1]), GRPC_OK);

        lerobot_poll(robot);
        call_await(&robot->channel, &robot->poll);
        assert_non_null(
            memmem(robot->poll.reply, robot->poll.size, cases[i][2], strlen(cases[i][2])));
        RobotReply reply = CLIENT->receive(robot);
        assert_int_equal(reply.rows, 3);
        assert_true(starts_chunk(&reply, &expected, 3));
    }

    expect_recorded_refusals(robot);
    expect_logged(&served, "a client asked for someone/another (act), but gets");
    expect_logged(&served, "no camera for \"observation.images.depth\"");
    expect_logged(&served, "top is 23 x 17, and is stretched to the checkpoint's 64 x 64");
    CLIENT->close(robot);
    stop_serving(served);
    sinew_model_free(model);
    region_free(&region);
}

static void a_robot_that_does_not_fit_is_refused_at_once(void **state)
{
    (void)state;
    Scene scene = open_scene(fixture_open("act_basic"), COMMAND(NULL));
    Lerobot *robot = scene.robot;
    sinew_observation wrong = scene.observation;
    wrong.state_size = 2;
    lerobot_observe(robot, &wrong);
    expect_refused(robot, "has 2 values (joint_0.pos, joint_1.pos), but the policy expects 6");

    sinew_frame frames[] = {wrong.frames[0], wrong.frames[1]};
    const char *name = sinew_find_camera(scene.model, frames[1].camera)->name;
    wrong = scene.observation;
    wrong.frames = frames;
    frames[1].camera = "side%é";
    lerobot_observe(robot, &wrong);
    expect_refused(robot,
                   "observation.images.side%é; the policy expects: observation.images.wrist, "
                   "observation.images.front");

    robot->rename[0] = "observation.images.side%é";
    robot->rename[1] = name;
    robot->actions_per_chunk = 0;
    lerobot_observe(robot, &wrong);
    expect_refused(robot, "actions_per_chunk is 0");

    robot->actions_per_chunk = 2;
    CLIENT->send(robot, &wrong);
    expect_chunk_of(robot, &scene.observation);
    HttpReply status = http_call(scene.served.monitor_port, "/monitor/status", COMMAND(NULL), NULL);
    assert_non_null(strstr(status.body, "\"action_steps\":2,"));
    http_reply_free(status);
    close_scene(&scene);
}

static Scene open_with_joints(const char *names)
{
    Fixture *fixture = fixture_open("pi0_basic");
    edit_json(fixture, "config.json", "/action_feature_names", names);
    return open_scene(fixture, COMMAND(NULL));
}

#define JOINTS(a, b) "[\"joint_0.pos\", \"" a "\", \"" b "\", \"joint_3.pos\", \"joint_4.pos\"]"

static void joints_in_another_order_are_refused(void **state)
{
    (void)state;
    Scene scene = open_with_joints(JOINTS("joint_2.pos", "joint_1.pos"));
    lerobot_observe(scene.robot, &scene.observation);
    expect_refused(scene.robot, "action_feature_names (joint_0.pos, joint_2.pos, joint_1.pos,");
    close_scene(&scene);

    static const char *const harmless[] = {JOINTS("joint_1.pos", "joint_2.pos"),
                                           JOINTS("joint_4.pos", "elbow")};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        scene = open_with_joints(harmless[i]);
        expect_served(scene.robot, &scene.observation);
        close_scene(&scene);
    }
}

static void a_robot_with_too_few_cameras_starts_only_if_that_is_allowed(void **state)
{
    (void)state;
    Scene scene = open_scene(fixture_open("smolvla_basic"), COMMAND(NULL));
    scene.observation.frame_count = 1;
    lerobot_observe(scene.robot, &scene.observation);
    expect_refused(scene.robot, "(--allow-missing-cameras runs without it): the client sent: obs");
    expect_logged(&scene.served, "SendPolicyInstructions refused");
    close_scene(&scene);

    scene = open_scene(fixture_open("smolvla_basic"), COMMAND("--allow-missing-cameras"));
    scene.observation.frame_count = 1;
    assert_true(robot_ask(CLIENT, scene.robot, &scene.observation).rows > 0);
    close_scene(&scene);
}

/* Two large frames are several pieces. */
static void frames_are_stretched_unless_renamed_for_a_policy_that_resizes(void **state)
{
    (void)state;
    Scene scene = open_scene(fixture_open("smolvla_basic"), COMMAND("--rename", "high=top"));
    uint8_t *pixels = seeded_pixels((Extent){1100, 900});
    sinew_frame frames[] = {{"wrist", pixels, 1100, 900, 0, 0},
                            {"front", pixels, 900, 1100, 0, 0},
                            {"high", pixels, 90, 40, 0, 0}};
    sinew_observation observation = scene.observation;
    observation.frames = frames;
    CLIENT->send(scene.robot, &observation);

    frames[2].camera = "top";
    memcpy(frames, declared_frames(scene.model, &observation, &scene.fixture->region),
           2 * sizeof *frames);
    expect_chunk_of(scene.robot, &observation);
    free(pixels);
    close_scene(&scene);
}

static sinew_observation moved(const Scene *scene, float distance)
{
    sinew_observation observation = scene->observation;
    float *values = fixture_allocate(scene->fixture, observation.state_size, sizeof *values);
    memcpy(values, observation.state, observation.state_size * sizeof *values);
    values[1] += distance;
    observation.state = values;
    return observation;
}

static void observe_at(Scene *scene, size_t timestep, float distance)
{
    sinew_observation observation = moved(scene, distance);
    scene->robot->timestep = timestep;
    assert_int_equal(lerobot_observe(scene->robot, &observation), GRPC_OK);
}

static void expect_prediction_at(Scene *scene, size_t timestep, float distance)
{
    sinew_observation observation = moved(scene, distance);
    scene->robot->timestep = timestep;
    expect_served(scene->robot, &observation);
}

static void observations_are_filtered_as_by_lerobots_server(void **state)
{
    (void)state;
    Scene scene = open_scene(fixture_open("act_basic"), COMMAND(NULL));
    expect_prediction_at(&scene, 10, 0);
    expect_prediction_at(&scene, 10, 0);

    scene.robot->must_go = false;
    observe_at(&scene, 10, 5);
    expect_logged(&scene.served, "timestep 10 was dropped: it has been predicted already");
    observe_at(&scene, 11, 0.9f);
    expect_logged(&scene.served, "timestep 11 was dropped: its state is within a distance of 1");
    observe_at(&scene, 12, 1.1f);
    expect_prediction_at(&scene, 13, 2);
    expect_logged(&scene.served, "timestep 12 was dropped: a newer observation came");

    /* A chunk has 7 rows, so at 19 the robot has none left. */
    observe_at(&scene, 18, 2);
    expect_prediction_at(&scene, 19, 2);
    assert_int_equal(metric(&scene.served, CANCELLED), 4);

    /* The client does not set must_go again after an error. */
    CLIENT->send_malformed(scene.robot);
    expect_prediction_at(&scene, 19, 2);

    Lerobot *other = connect_to(&scene);
    sinew_observation same = moved(&scene, 2);
    other->must_go = false;
    other->timestep = 19;
    other->actions_per_chunk = 2;
    assert_int_equal(robot_ask(CLIENT, other, &same).rows, 2);
    scene.robot->must_go = true;
    assert_int_equal(robot_ask(CLIENT, scene.robot, &same).rows, 7);
    CLIENT->close(other);
    close_scene(&scene);
}

static void a_history_has_only_ticks_that_follow_each_other(void **state)
{
    (void)state;
    Scene scene = open_scene(fixture_open("diffusion_basic"), COMMAND(NULL));
    sinew_session *session = create_session(scene.model, (sinew_session_options){0});
    for (size_t tick = 0; tick < 2; tick++) {
        sinew_observation observation = moved(&scene, (float)tick);
        Chunk expected = predict(session, &observation);
        scene.robot->timestep = tick;
        CLIENT->send(scene.robot, &observation);
        expect_reply(scene.robot, &expected);
    }

    expect_prediction_at(&scene, 3, 4);
    expect_logged(&scene.served, "an observation stands for those before it");
    sinew_session_free(session);
    close_scene(&scene);
}

static void two_robots_on_one_connection_are_refused(void **state)
{
    (void)state;
    Scene scene = open_scene(fixture_open("act_basic"), COMMAND(NULL));
    Lerobot *robot = scene.robot;
    expect_served(robot, &scene.observation);
    lerobot_poll(robot);
    lerobot_call(robot, "Ready", EMPTY, sizeof EMPTY);
    expect_refused(robot, "share one connection");

    Call second = {0};
    call_begin(&robot->channel, &second, LEROBOT_SERVICE "GetActions", EMPTY, sizeof EMPTY);
    lerobot_observe(robot, &scene.observation);
    expect_refused(robot, "share one connection");

    /* A call with nothing to wait for ends with an empty message. */
    call_await(&robot->channel, &second);
    assert_int_equal(second.status, GRPC_OK);
    assert_int_equal(second.size, sizeof EMPTY);
    free(second.reply);
    close_scene(&scene);
}

/* The server resizes, so it is the checkpoint that has to ask for frames that take seconds. */
static void calls_are_served_during_a_prediction_which_ends_with_its_client(void **state)
{
    (void)state;
    Fixture *fixture = fixture_open("act_basic");
    edit_json(fixture, "config.json", "/input_features/observation.images.front/shape",
              "[3, 560, 560]");
    Scene scene = open_scene(fixture, COMMAND("--isa", "portable", "--threads", "1"));
    Lerobot *leaver = connect_to(&scene);
    CLIENT->send(leaver, &scene.observation);
    await_metric(&scene.served, "sinew_running", 1);
    leaver->must_go = false;
    assert_int_equal(lerobot_observe(leaver, &scene.observation), GRPC_OK);
    assert_false(leaver->poll.has_ended);
    CLIENT->close(leaver);
    await_metric(&scene.served, CANCELLED, 2);
    expect_logged(&scene.served, "ms: the client has gone");

    CLIENT->send(scene.robot, &scene.observation);
    await_metric(&scene.served, "sinew_running", 1);
    call_cancel(&scene.robot->channel, &scene.robot->poll);
    await_metric(&scene.served, CANCELLED, 3);
    assert_int_equal(lerobot_call(scene.robot, "Ready", EMPTY, sizeof EMPTY), GRPC_OK);
    close_scene(&scene);
}

static void the_demo_is_solved(void **state)
{
    (void)state;
    expect_demo_solved(CLIENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_resize_is_that_of_lerobots_server),
        cmocka_unit_test(lerobots_own_pickles_are_read),
        cmocka_unit_test(a_robot_that_does_not_fit_is_refused_at_once),
        cmocka_unit_test(joints_in_another_order_are_refused),
        cmocka_unit_test(a_robot_with_too_few_cameras_starts_only_if_that_is_allowed),
        cmocka_unit_test(frames_are_stretched_unless_renamed_for_a_policy_that_resizes),
        cmocka_unit_test(observations_are_filtered_as_by_lerobots_server),
        cmocka_unit_test(a_history_has_only_ticks_that_follow_each_other),
        cmocka_unit_test(two_robots_on_one_connection_are_refused),
        cmocka_unit_test(calls_are_served_during_a_prediction_which_ends_with_its_client),
        cmocka_unit_test(the_demo_is_solved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + check_every_policy(CLIENT);
}
