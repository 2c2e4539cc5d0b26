#include <math.h>
#include <string.h>

#include "image/decode.h"
#include "server/clients/socket_client.h"
#include "support/fixture_edit.h"
#include "support/temporary.h"

/* SmolVLA, which executes 3 rows of each chunk. */
static ServedFixture smol;

static const RobotClient *const ROBOT = &VLA_EVAL_CLIENT;

static SocketClient *connect_to(const ServedFixture *served)
{
    return ROBOT->connect(&served->served, served->model, NULL);
}

static void send_empty(SocketClient *client, const char *type)
{
    msgpack_pack_map(vla_eval_begin(client, type), 0);
    socket_send(client);
}

static RobotReply exchange(SocketClient *client)
{
    socket_send(client);
    return ROBOT->receive(client);
}

static void expect_asked_for(const ServedFixture *served, const char *parameters)
{
    SocketClient *client = connect_to(served);
    const Packed *hello = packed_find(&client->map.data, "payload");
    assert_int_equal(packed_find(hello, "protocol_version")->via.u64, 1);
    assert_string_equal(packed_keys(packed_find(hello, "observation_params")).text, parameters);
    socket_close(client);
}

/* Two clients take turns, and one starts a new episode in the middle of a chunk. */
static void expect_ticks_of_the_library(const ServedFixture *served)
{
    const sinew_model_info *info = sinew_model_describe(served->model);
    SocketClient *clients[] = {connect_to(served), connect_to(served)};
    sinew_session *sessions[] = {create_session(served->model, (sinew_session_options){0}),
                                 create_session(served->model, (sinew_session_options){0})};
    float state[CHUNK_CAPACITY] = {0};
    sinew_observation observation = served->fixture->observation;
    *(observation.state_size > 0 ? &observation.state : &observation.environment_state) = state;
    observation.seed = 7;

    for (size_t tick = 0; tick < 16; tick++) {
        size_t turn = tick % 2;
        if (tick == 8 || tick == 12) {
            send_empty(clients[turn], tick == 8 ? "episode_start" : "episode_end");
            sinew_session_reset(sessions[turn]);
        }

        Chunk expected = {0};
        state[0] = (float)tick / 8;
        assert_int_equal(
            sinew_next_action(sessions[turn], &observation, expected.values, CHUNK_CAPACITY, NULL),
            SINEW_OK);
        RobotReply reply = robot_ask(ROBOT, clients[turn], &observation);
        require(starts_chunk(&reply, &expected, info->action_size), "tick %zu differs %s", tick,
                reply.error);
    }

    for (size_t i = 0; i < 2; i++) {
        socket_close(clients[i]);
        sinew_session_free(sessions[i]);
    }
}

static void holds_a_chunk_for_each_client(void **state)
{
    (void)state;
    ServedFixture served = serve_fixture("smolvla_basic", "vla-eval", COMMAND("--seed", "7"));
    expect_asked_for(&served, "send_state, send_wrist_image");
    expect_ticks_of_the_library(&served);
    stop_serving_fixture(served);
}

static void asks_for_a_wrist_camera_that_is_the_only_one(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, "config.json", "/export/finetune/dataset_kwargs/image_obs_keys",
              "{'primary': null, 'wrist': 'hand'}");
    ServedFixture served = {.served = serve(fixture->folder.text, "vla-eval", COMMAND(NULL)),
                            .model = load_model(fixture, (sinew_load_options){0})};
    expect_asked_for(&served, "send_state, send_wrist_image");
    stop_serving(served.served);
    sinew_model_free(served.model);
}

static void warns_of_a_gripper_that_libero_misreads(void **state)
{
    (void)state;
    ServedFixture served = serve_fixture("openvla_oft_basic", "vla-eval", COMMAND(NULL));
    socket_close(connect_to(&served));
    expect_logged(&served.served, "1 for shut and -1 for open");
    stop_serving_fixture(served);
}

static void keeps_a_history_for_each_client(void **state)
{
    (void)state;
    ServedFixture served = serve_fixture("diffusion_basic", "vla-eval", COMMAND("--seed", "7"));
    expect_ticks_of_the_library(&served);
    stop_serving_fixture(served);
}

static void ensembles_for_each_client(void **state)
{
    (void)state;
    ServedFixture served = serve_fixture("act_ensemble_no_images", "vla-eval", COMMAND(NULL));
    expect_asked_for(&served, served.fixture->observation.state_size ? "send_state" : "none");
    expect_ticks_of_the_library(&served);
    stop_serving_fixture(served);
}

typedef struct {
    const char *format;
    const void *bytes;
    size_t size, channels;
} SentImage;

/* The same image for every camera, and the state under LIBERO's key. */
static RobotReply ask_with_image(const Image *image, SentImage sent)
{
    const sinew_observation *recorded = &smol.fixture->observation;
    SocketClient *client = connect_to(&smol);
    msgpack_packer *packer = vla_eval_begin(client, "observation");
    msgpack_pack_map(packer, 3);
    pack_text(packer, "task_description");
    pack_text(packer, recorded->task);
    pack_text(packer, "states");
    pack_sent_array(packer, pack_text, (SentArray){"<f4", recorded->state, {recorded->state_size}});

    pack_text(packer, "images");
    msgpack_pack_map(packer, recorded->frame_count);
    for (size_t i = 0; i < recorded->frame_count; i++) {
        pack_text(packer, recorded->frames[i].camera);
        pack_sent_file(packer, (SentFile){sent.format,
                                          sent.bytes,
                                          sent.size,
                                          {image->height, image->width, sent.channels}});
    }

    RobotReply reply = exchange(client);
    socket_close(client);
    return reply;
}

static void expect_image_taken(const char *file, const char *format)
{
    Path path = path_format(SOURCE_DIR "/tests/fixtures/image/%s", file);
    Image image;
    Error error = {0};
    require(image_read(&image, path.text, &error), "%s", error.message);

    sinew_frame frames[MAX_FRAMES];
    sinew_observation expected = smol.fixture->observation;
    for (size_t i = 0; i < expected.frame_count; i++)
        frames[i] =
            (sinew_frame){expected.frames[i].camera, image.pixels, image.width, image.height, 0, 0};
    expected.frames = frames;

    size_t size;
    char *bytes = read_whole_file(path.text, &size);
    SentImage raw = {"raw", image.pixels, image.width * image.height * 3, 3};
    expect_prediction(&smol, &expected, ask_with_image(&image, raw));
    expect_prediction(&smol, &expected,
                      ask_with_image(&image, (SentImage){format, bytes, size, 3}));

    expect_error_with(ask_with_image(&image, (SentImage){format, bytes, size / 2, 3}),
                      COMMAND(frames[0].camera));
    expect_error_with(ask_with_image(&image, (SentImage){format, bytes, size, 4}),
                      COMMAND("[height, width, 3]"));
    expect_error_with(ask_with_image(&image, (SentImage){"h264", bytes, size, 3}),
                      COMMAND("png, jpeg or raw"));
    free(bytes);
    image_free(&image);
}

static void takes_each_image_format(void **state)
{
    (void)state;
    expect_image_taken("rgb.png", "png");
    expect_image_taken("subsampled_420.jpg", "jpeg");
}

static void takes_robotwins_state(void **state)
{
    (void)state;
    const sinew_observation *recorded = &smol.fixture->observation;
    sinew_observation stateless = *recorded;
    stateless.state_size = 0;

    SocketClient *client = connect_to(&smol);
    msgpack_packer *packer = vla_eval_begin(client, "observation");
    pack_observation(packer, pack_text, "task_description", &stateless, 1);
    pack_text(packer, "joint_state");
    pack_sent_array(packer, pack_text, (SentArray){"<f4", recorded->state, {recorded->state_size}});
    expect_prediction(&smol, recorded, exchange(client));
    socket_close(client);
}

static void refuses_wrong_messages_and_goes_on(void **state)
{
    (void)state;
    SocketClient *client = connect_to(&smol);
    send_empty(client, "action");
    expect_error_with(ROBOT->receive(client), COMMAND("\"action\" is not one of", "observation"));
    assert_int_equal(packed_find(&client->map.data, "seq")->via.u64, client->sequence);

    msgpack_packer *packer = vla_eval_begin(client, "hello");
    msgpack_pack_map(packer, 1);
    pack_text(packer, "protocol_version");
    msgpack_pack_int(packer, 2);
    expect_error_with(exchange(client), COMMAND("only protocol_version 1"));

    const sinew_observation *recorded = &smol.fixture->observation;
    pack_observation(socket_begin(client), pack_text_as_bytes, "prompt", recorded, 0);
    expect_error_with(exchange(client), COMMAND("needs a type", "images, state, prompt"));

    sinew_observation wrong = *recorded;
    wrong.state_size = 0;
    expect_error_with(robot_ask(ROBOT, client, &wrong), COMMAND("no state", "states, state"));
    wrong = *recorded;
    wrong.frames = &(sinew_frame){"agentview", recorded->frames[0].pixels, 2, 2, 0, 0};
    wrong.frame_count = 1;
    expect_error_with(robot_ask(ROBOT, client, &wrong),
                      COMMAND("sent: agentview", "observation.images.front"));
    expect_prediction(&smol, recorded, robot_ask(ROBOT, client, recorded));

    /* The chunk's other rows are now held. */
    expect_error_with(robot_ask(ROBOT, client, &wrong), COMMAND("sent: agentview"));
    wrong = *recorded;
    wrong.state = (const float[CHUNK_CAPACITY]){NAN};
    expect_error_with(robot_ask(ROBOT, client, &wrong), COMMAND("not finite"));
    wrong.state_size++;
    expect_error_with(robot_ask(ROBOT, client, &wrong), COMMAND("has 7 values"));
    socket_close(client);
}

static msgpack_packer *begin_error(SocketClient *client)
{
    msgpack_packer *packer = vla_eval_begin(client, "error");
    msgpack_pack_map(packer, 1);
    pack_text(packer, "error");
    return packer;
}

static void does_not_answer_a_clients_error(void **state)
{
    (void)state;
    const sinew_observation *recorded = &smol.fixture->observation;
    SocketClient *client = connect_to(&smol);
    pack_text(begin_error(client), "the arm is stuck");
    socket_send(client);
    msgpack_pack_int(begin_error(client), 3);
    socket_send(client);
    expect_prediction(&smol, recorded, robot_ask(ROBOT, client, recorded));
    expect_logged(&smol.served, "the arm is stuck");
    socket_close(client);
}

/* The harness's live mode does not wait for replies. */
static void answers_a_stream_in_order(void **state)
{
    (void)state;
    const sinew_observation *recorded = &smol.fixture->observation;
    SocketClient *streamer = connect_to(&smol);
    SocketClient *waiter = connect_to(&smol);
    for (size_t i = 0; i < 5; i++)
        ROBOT->send(streamer, recorded);

    for (size_t i = 0; i < 5; i++) {
        RobotReply expected = robot_ask(ROBOT, waiter, recorded);
        streamer->sequence = waiter->sequence;
        assert_true(same_bytes(ROBOT->receive(streamer).chunk, expected.chunk));
    }
    socket_close(streamer);
    socket_close(waiter);
}

static void solves_the_demo(void **state)
{
    (void)state;
    expect_demo_solved(ROBOT);
}

static void cancels_for_a_vanished_client(void **state)
{
    (void)state;
    expect_vanished_client_cancelled(ROBOT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_a_chunk_for_each_client),
        FIXTURE_TEST(asks_for_a_wrist_camera_that_is_the_only_one, "octo_early"),
        cmocka_unit_test(warns_of_a_gripper_that_libero_misreads),
        cmocka_unit_test(keeps_a_history_for_each_client),
        cmocka_unit_test(ensembles_for_each_client),
        cmocka_unit_test(takes_each_image_format),
        cmocka_unit_test(takes_robotwins_state),
        cmocka_unit_test(refuses_wrong_messages_and_goes_on),
        cmocka_unit_test(does_not_answer_a_clients_error),
        cmocka_unit_test(answers_a_stream_in_order),
        cmocka_unit_test(solves_the_demo),
        cmocka_unit_test(cancels_for_a_vanished_client),
    };
    smol = serve_fixture("smolvla_basic", "vla-eval", COMMAND(NULL));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    stop_serving_fixture(smol);
    return failures + check_every_policy(ROBOT);
}
