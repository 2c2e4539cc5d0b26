/* The groot protocol. test_zeromq.c has its transport. */
#include "server/clients/groot.h"

#include <string.h>
#include <sys/wait.h>
#include <zmq.h>

#include "support/fixture_edit.h"
#include "support/temporary.h"

#define GROUPS(...)                                                                                \
    .groups = (sinew_group[]){__VA_ARGS__}, .group_count = COUNT_OF(((sinew_group[]){__VA_ARGS__}))
#define SO101 GROUPS({"single_arm", 5}, {"gripper", 1})

#define ARRAY(type, shape, bytes)                                                                  \
    "{'nd': 1, 'type': '" type "', 'shape': [" shape "], 'data': " #bytes "}"
#define PICTURE ARRAY("|u1", "1, 1, 16, 16, 3", 768)
#define VIDEOS "'video.front': " PICTURE ", 'video.wrist': " PICTURE ", 'video.top': " PICTURE
#define STATE "'state.state': " ARRAY("<f4", "1, 1, 6", 24)
#define DATA(fields) "{'data': {" fields "}}"
#define WITH_STATE(value) DATA(VIDEOS ", 'task': 'go', 'state.state': " value)
#define WITH_TASK(fields) DATA(VIDEOS ", " STATE ", " fields)
#define NPY(fields)                                                                                \
    "{'__ndarray_class__': 1, 'as_npy': \"\\u0093NUMPY\\u0001\\u0000\\u0038\\u0000" fields "\"}"

#define PING "{'endpoint': 'ping'}"
#define MODALITIES "{'endpoint': 'get_modality_config'}"

enum {
    MOST = 4
};

typedef struct {
    Served served;
    GrootPeer peer;
    sinew_model *model;
    size_t chunk_values;
    sinew_observation observations[MOST]; /* all different */
} Bench;

static Bench open_bench(Fixture *fixture, Command options)
{
    Bench b = {.served = serve(fixture->folder.text, "groot", options),
               .model = load_model(fixture, (sinew_load_options){0})};
    const sinew_model_info *info = sinew_model_describe(b.model);
    b.peer = groot_dial(&b.served, ZMQ_REQ);
    b.chunk_values = info->chunk_size * info->action_size;

    for (size_t i = 0; i < MOST; i++) {
        sinew_observation *o = &b.observations[i];
        *o = fixture->observation;
        float *state = fixture_allocate(fixture, o->state_size, sizeof *state);
        sinew_frame *frames = fixture_allocate(fixture, MAX_FRAMES, sizeof *frames);
        for (size_t j = 0; j < o->state_size; j++)
            state[j] = o->state[j] + (float)i / 8;
        for (size_t j = 0; j < o->frame_count; j++) {
            size_t bytes = o->frames[j].width * o->frames[j].height * 3;
            uint8_t *pixels =
                memcpy(fixture_allocate(fixture, bytes, 1), o->frames[j].pixels, bytes);
            memset(pixels, (int)i * 80, bytes / 2);
            frames[j] = o->frames[j];
            frames[j].pixels = pixels;
        }
        o->state = state;
        o->frames = frames;
        o->task = i % 2 ? "open the drawer" : "lift the cube";
        o->noise = NULL;
        o->noise_size = 0;
        o->seed = 0;
    }
    return b;
}

static void close_bench(Bench b)
{
    groot_hang_up(b.peer);
    stop_serving(b.served);
    sinew_model_free(b.model);
}

/* What the library gives after the `count` observations from `first`. */
static Chunk chunk_after(const Bench *b, size_t first, size_t count, uint64_t seed)
{
    sinew_session *session = create_session(b->model, (sinew_session_options){0});
    Chunk chunk = {0};
    for (size_t i = first; i < first + count; i++) {
        sinew_observation observation = b->observations[i];
        observation.seed = seed;
        chunk = predict(session, &observation);
    }
    sinew_session_free(session);
    return chunk;
}

static GrootReply ask(Bench *b, GrootForm form, size_t first)
{
    b->peer.form = form;
    groot_send(&b->peer, b->observations + first);
    return groot_receive(&b->peer);
}

static void expect_actions(GrootReply reply, Chunk expected, const char *arrays)
{
    require(reply.robot.rows > 0, "refused: %s", reply.text);
    assert_true(same_bytes(reply.robot.chunk, expected));
    if (arrays)
        assert_string_equal(reply.arrays.text, arrays);
}

static void expect_error(GrootReply reply, const char *mention)
{
    require(strstr(reply.robot.error, mention), "'%s' lacks '%s'", reply.text, mention);
}

static void each_form_is_answered_in_kind(void **state)
{
    const struct {
        GrootForm form;
        const char *arrays;
    } cases[] = {
        {{SO101}, "single_arm nd [1, 7, 5], gripper nd [1, 7, 1]"},
        {{SO101, .as_npy = true}, "single_arm npy [1, 7, 5], gripper npy [1, 7, 1]"},
        {{SO101, .is_flat = true}, "action.single_arm nd [1, 7, 5], action.gripper nd [1, 7, 1]"},
        {{SO101, .is_flat = true, .is_unwrapped = true, .as_npy = true, .lacks_batch_axis = true},
         "action.single_arm npy [7, 5], action.gripper npy [7, 1]"},
        {{GROUPS({"joints", 6})}, "joints nd [1, 7, 6]"},
        {{0}, "action nd [1, 7, 6]"}};

    Bench b = open_bench(*state, COMMAND("--seed", "0"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        GrootReply reply = ask(&b, cases[i].form, 0);
        expect_actions(reply, chunk_after(&b, 0, 1, 0), cases[i].arrays);
        assert_int_equal(reply.is_wrapped, !cases[i].form.is_unwrapped);
    }

    expect_error(ask(&b, (GrootForm){GROUPS({"arm", 5}, {"gripper", 1})}, 0),
                 "sent: gripper, arm; the policy expects: single_arm=5, gripper=1; start the "
                 "server with --groups");
    expect_error(ask(&b, (GrootForm){GROUPS({"single_arm", 4}, {"gripper", 2})}, 0),
                 "state.single_arm has 4 values, and not 5");
    expect_error(ask(&b, (GrootForm){GROUPS({"single_arm", 5}, {"gripper", 1}, {"base", 0})}, 0),
                 "does not name its groups");
    close_bench(b);
}

static Chunk joined_chunks(const Bench *b, Chunk first, Chunk second)
{
    memcpy(first.values + b->chunk_values, second.values, b->chunk_values * sizeof(float));
    return first;
}

static void a_batch_has_its_own_inputs_and_seeds(void **state)
{
    Bench b = open_bench(*state, COMMAND(NULL));
    Chunk both = joined_chunks(&b, chunk_after(&b, 0, 1, 0), chunk_after(&b, 1, 1, 1));
    expect_actions(ask(&b, (GrootForm){SO101, .batch = 2}, 0), both,
                   "single_arm nd [2, 7, 5], gripper nd [2, 7, 1]");
    expect_actions(ask(&b, (GrootForm){0}, 0), chunk_after(&b, 0, 1, 2), NULL);

    expect_groot_reply(&b.peer, "{'endpoint': 'reset', 'data': {'options': {}}}", "{}");
    expect_actions(ask(&b, (GrootForm){SO101, .batch = 2, .is_flat = true, .as_npy = true}, 0),
                   both, NULL);
    expect_error(ask(&b, (GrootForm){.moments = 2}, 0),
                 "with 2 on the time axis, but the policy takes 1");
    close_bench(b);
}

static void the_time_axis_is_the_history(void **state)
{
    Bench b = open_bench(*state, COMMAND(NULL));
    expect_groot_reply(&b.peer, MODALITIES, "\"delta_indices\"=>[-1, 0]");
    expect_actions(ask(&b, (GrootForm){.batch = 2, .moments = 2}, 0),
                   joined_chunks(&b, chunk_after(&b, 0, 2, 0), chunk_after(&b, 2, 2, 1)), NULL);
    expect_error(ask(&b, (GrootForm){.moments = 3}, 0), "but the policy takes 2");
    expect_error(ask(&b, (GrootForm){.batch = 2}, 0), "one history for a client");
    close_bench(b);
}

static void each_client_has_its_own_history(void **state)
{
    Bench b = open_bench(*state, COMMAND(NULL));
    Bench other = b;
    other.peer = groot_dial(&b.served, ZMQ_REQ);
    expect_actions(ask(&b, (GrootForm){0}, 0), chunk_after(&b, 0, 1, 0), NULL);
    expect_actions(ask(&other, (GrootForm){0}, 2), chunk_after(&b, 2, 1, 0), NULL);
    expect_groot_reply(&other.peer, "{'endpoint': 'reset'}", "{}");
    expect_actions(ask(&b, (GrootForm){0}, 1), chunk_after(&b, 0, 2, 1), NULL);
    expect_actions(ask(&other, (GrootForm){0}, 3), chunk_after(&b, 3, 1, 0), NULL);
    expect_logged(&b.served, "trained on 2 successive ticks");
    groot_hang_up(other.peer);
    close_bench(b);
}

static void a_checkpoint_names_its_groups(void **state)
{
    Bench b = open_bench(*state, COMMAND(NULL));
    GrootForm form = {
        GROUPS({"left_arm", 3}, {"right_arm", 2}, {"left_hand", 1}, {"right_hand", 2})};
    GrootReply reply = ask(&b, form, 0);
    expect_actions(reply, chunk_after(&b, 0, 1, 0), NULL);
    assert_non_null(strstr(reply.arrays.text, ", 3], right_arm nd"));
    expect_error(ask(&b, (GrootForm){0}, 0), "expects: left_arm=3, right_arm=2");
    expect_groot_reply(&b.peer, MODALITIES, "\"modality_keys\": [\"video.ego_view\"]");
    close_bench(b);

    b = open_bench(*state, COMMAND("--modality-keys", "nested"));
    expect_groot_reply(&b.peer, MODALITIES, "\"modality_keys\"=>[\"ego_view\"]");
    close_bench(b);
}

static void the_trained_annotation_is_the_task(void **state)
{
    edit_json(*state, "processor_config.json",
              "/processor_kwargs/modality_configs/new_embodiment/language",
              "{\"modality_keys\": [\"step\"]}");
    Bench b = open_bench(*state, COMMAND("--seed", "0"));
    expect_groot_reply(&b.peer, MODALITIES, "\"modality_keys\"=>[\"step\"]");

#define ARM                                                                                        \
    VIDEOS ", 'state.single_arm': " ARRAY("<f4", "1, 1, 5",                                        \
                                          20) ", 'state.gripper': " ARRAY("<f8", "1, 1, 1", 8)
    const char *const requests[] = {
        DATA(ARM ", 'task': 'go'"), DATA(ARM ", 'task': 'stop', 'step': ['go']"),
        DATA(ARM ", 'step': {'nd': 1, 'type': '<U3', 'shape': [1], 'data': "
                 "'g\\u0000\\u0000\\u0000o\\u0000\\u0000\\u0000\\u0000\\u0000\\u0000\\u0000'}"),
        DATA(ARM ", 'task': 'go', 'step': 'stop'")};
    GrootReply replies[COUNT_OF(requests)];
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        groot_send_json(&b.peer, requests[i]);
        replies[i] = groot_receive(&b.peer);
        require(replies[i].robot.rows > 0, "refused: %s", replies[i].text);
        assert_int_equal(same_bytes(replies[i].robot.chunk, replies[0].robot.chunk), i < 3);
    }
    close_bench(b);
}

static void flags_name_the_groups(void **state)
{
    Fixture *fixture = *state;
    Bench b = open_bench(fixture, COMMAND("--groups", "b=2,a=3", "--action-groups", "y=1,x=6"));
    expect_actions(ask(&b, (GrootForm){GROUPS({"b", 2}, {"a", 3})}, 0), chunk_after(&b, 0, 1, 0),
                   "y nd [1, 7, 1], x nd [1, 7, 6]");
    expect_groot_reply(&b.peer, MODALITIES, "[\"b\", \"a\", \"environment_state\"]");
    close_bench(b);

    /* A name for 5 values of a state says nothing of 7 actions. */
    b = open_bench(fixture, COMMAND(NULL));
    expect_error(ask(&b, (GrootForm){GROUPS({"joints", 5})}, 0), "expects: state=5");
    close_bench(b);

    static const char *const mistakes[][3] = {
        {"groot", "a=5", "action has 7; give its own with --action-groups"},
        {"groot", "a=7", "state has 5"},
        {"groot", "a=2,a=3", "a twice"},
        {"groot", "a=5,", "must be like"},
        {"groot", "a=0,b=5", "must be like"},
        {"openpi", "a=5", "are for --protocol groot"}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        Outcome outcome =
            run_sinew(COMMAND("serve", fixture->folder.text, "--port", "0", "--monitor-port", "0",
                              "--protocol", mistakes[i][0], "--groups", mistakes[i][1]));
        int status = strcmp(mistakes[i][0], "groot") == 0 ? EXIT_REFUSED : EXIT_USAGE;
        require(outcome.status == status && strstr(outcome.errors, mistakes[i][2]), "%s",
                outcome.errors);
        outcome_free(outcome);
    }
}

static void bad_requests_are_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"[]", "not one msgpack map"},
        {"{'endpoint': 'load'}", "unknown endpoint \"load\"; there are: get_action, ping"},
        {"{'endpoint': 3}", "the endpoint is not text"},
        {"{'endpoint': 'kill'}", "--allow-kill"},
        {"{'endpoint': 'reset', 'data': {'options': {'episode_index': 1}}}", "episode_index"},
        {DATA("'observation': {}, 'options': {'rtc': 1}"), "no options here"},
        {DATA("'image': 1"), "its keys: image"},
        {DATA(STATE ", 'video.side': 1"), "sent: video.side; the policy expects: observation.im"},
        {DATA(VIDEOS ", 'task': 'go'"), "the client sent: none"},
        {DATA(STATE ", 'video.front': " ARRAY("<f4", "1, 1, 2, 2, 3", 48)), "must be uint8"},
        {DATA(STATE ", 'video.front': " ARRAY("|u1", "2, 2, 3", 12)), "[batch, time, height"},
        {DATA(STATE ", 'video.front': " ARRAY("|u1", "1, 1, 0, 2, 3", 0)), "a side must be"},
        {DATA(STATE ", 'video.front': " ARRAY("|u1", "1, 2, 2, 3", 12)), "differ in their batch"},
        {WITH_STATE("[1, 2]"), "state.state is not a NumPy array"},
        {WITH_STATE(ARRAY("<f4", "1, 1, 6", 23)), "do not fit its shape"},
        {WITH_STATE(ARRAY("<f4", "6", 24)), "[batch, time, values]"},
        {WITH_STATE(ARRAY("<f4", "0, 1, 6", 0)), "a batch of 0"},
        {WITH_STATE(ARRAY("|u1", "65, 1, 6", 390)), "from 1 to 64"},
        {WITH_STATE(ARRAY("<c8", "1, 1, 6", 48)), "dtype \"<c8\""},
        {WITH_STATE("{'nd': 1, 'kind': 'O', 'type': [['', '|O']], 'data': 9}"), "a pickle"},
        {WITH_STATE(NPY("{'descr': '|O', 'fortran_order': False, 'shape': (6,), }")), "a pickle"},
        {WITH_STATE(NPY("{'descr': '<f4', 'fortran_order': True, 'shape': (1, 6)}")), "C order"},
        {WITH_STATE(NPY("{'descr': '<f4', 'fortran_order': False, 'shape': (1,6)}")), "0 bytes"},
        {WITH_STATE(NPY("{'descr'")), "truncated"},
        {WITH_STATE("{'__ndarray_class__': 1}"), "not a .npy file"},
        {WITH_TASK("'task': ['go', 'stop']"), "2 tasks for a batch of 1"},
        {WITH_TASK("'task': [['go', 'stop']]"), "task is not text"},
        {WITH_TASK("'task': " ARRAY("<U2", "1", 7)), "an array of 1 texts"},
        {WITH_TASK("'task': {'nd': 1, 'type': '<U1', 'data': 'zzzz'}"), "not Unicode"},
        {WITH_TASK("'annotation.a': 'go', 'annotation.b': 'stop'"), "different tasks"},
        {WITH_TASK("'annotation.a': 'go', 'annotation.b': 'go', 'video.depth': 1"), "[1, 7, 6]"},
        {PING, "\"status\"=>\"ok\""}};

    Bench b = open_bench(*state, COMMAND(NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_groot_reply(&b.peer, cases[i][0], cases[i][1]);
    assert_int_equal(metric(&b.served, "sinew_requests_total{outcome=\"refused\"}"),
                     COUNT_OF(cases) - 2);
    close_bench(b);
}

static void only_a_client_with_the_key_and_leave_may_kill(void **state)
{
    Fixture *fixture = *state;
    Served served =
        serve(fixture->folder.text, "groot", COMMAND("--api-key", "sesame", "--allow-kill"));
    GrootPeer peer = groot_dial(&served, ZMQ_REQ);
    expect_groot_reply(&peer, PING, "needs an API key");
    expect_groot_reply(&peer, "{'endpoint': 'kill', 'api_token': 'sesam'}", "key is wrong");
    expect_groot_reply(&peer, "{'endpoint': 'ping', 'api_token': 'sesame'}", "\"ok\"");
    expect_groot_reply(&peer, "{'endpoint': 'kill', 'api_token': 'sesame'}", "{}");

    int status = -1;
    waitpid(served.process, &status, 0);
    assert_int_equal(status, 0);
    groot_hang_up(peer);
    remove_folder(served.folder.text);
}

static void serves_nvidias_own_folder(void **state)
{
    expect_served_chunks(&GROOT_CLIENT, *state);
}

static void solves_the_demo(void **state)
{
    (void)state;
    expect_demo_solved(&GROOT_CLIENT);
}

static void a_vanished_client_is_cancelled(void **state)
{
    (void)state;
    expect_vanished_client_cancelled(&GROOT_CLIENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_form_is_answered_in_kind, "smolvla_basic"),
        FIXTURE_TEST(a_batch_has_its_own_inputs_and_seeds, "smolvla_basic"),
        FIXTURE_TEST(the_time_axis_is_the_history, "diffusion_basic"),
        FIXTURE_TEST(each_client_has_its_own_history, "diffusion_basic"),
        FIXTURE_TEST(a_checkpoint_names_its_groups, "groot_n15_nvidia"),
        FIXTURE_TEST(the_trained_annotation_is_the_task, "groot_n17_nvidia"),
        FIXTURE_TEST(flags_name_the_groups, "act_resnet34_pre_norm"),
        FIXTURE_TEST(bad_requests_are_refused_by_name, "smolvla_basic"),
        FIXTURE_TEST(only_a_client_with_the_key_and_leave_may_kill, "act_basic"),
        FIXTURE_TEST(serves_nvidias_own_folder, "groot_n15_nvidia"),
        FIXTURE_TEST(serves_nvidias_own_folder, "groot_n17_nvidia"),
        cmocka_unit_test(solves_the_demo),
        cmocka_unit_test(a_vanished_client_is_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + check_every_policy(&GROOT_CLIENT);
}
