/* The vla protocol: each policy's split of the work, the encodings, and what is refused. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "image/decode.h"
#include "server/clients/vla.h"
#include "server/limits.h"
#include "support/caller.h"
#include "support/temporary.h"

#define IMAGES SOURCE_DIR "/tests/fixtures/image/"

typedef struct {
    Fixture *fixture;
    Served served;
    sinew_model *model;
    VlaConnection *connection;
} Rig;

static Rig set_up(Fixture *fixture)
{
    Rig rig = {fixture,
               serve(fixture->folder.text, "vla", COMMAND("--precision", "f32", "--threads", "1")),
               load_model(fixture, (sinew_load_options){.precision = SINEW_PRECISION_F32}), NULL};
    rig.connection = VLA_CLIENT.connect(&rig.served, rig.model, fixture->folder.text);
    return rig;
}

static void take_down(Rig rig)
{
    VLA_CLIENT.close(rig.connection);
    stop_serving(rig.served);
    sinew_model_free(rig.model);
}

static Vla__PredictRequest *with_noise(const Rig *rig, Vla__PredictRequest *message)
{
    message->noise = (float *)rig->fixture->observation.noise;
    message->n_noise = rig->fixture->observation.noise_size;
    return message;
}

static Vla__PredictRequest *draft(const Rig *rig)
{
    return with_noise(rig, vla_draft(rig->connection, &rig->fixture->observation));
}

static Chunk ask(const Rig *rig, const Vla__PredictRequest *message)
{
    vla_send(rig->connection, message);
    RobotReply reply = VLA_CLIENT.receive(rig->connection);
    require(reply.rows > 0, "refused: %s", reply.error);
    return reply.chunk;
}

static void expect_error(const Rig *rig, const char *mention)
{
    RobotReply reply = VLA_CLIENT.receive(rig->connection);
    require(reply.rows == 0 && strstr(reply.error, mention), "'%s' lacks '%s'", reply.error,
            mention);
}

static void expect_refused(const Rig *rig, const Vla__PredictRequest *message, const char *mention)
{
    vla_send(rig->connection, message);
    expect_error(rig, mention);
    assert_int_equal(vla_last_reply(rig->connection)->request_id, message->request_id);
}

static void expect_recorded(const Rig *rig, Chunk chunk)
{
    double error = relative_error(chunk.values, recorded_rows(rig->fixture, "stage.actions"));
    require(error <= F32_TOLERANCE, "the actions are off by %.2e", error);
}

static Chunk library_chunk(const Rig *rig, const sinew_observation *observation)
{
    sinew_session_options roomy = {.threads = 1, .max_frame_width = 128, .max_frame_height = 128};
    return predict_in_new_session(rig->model, roomy, observation);
}

static void noise_gives_the_recorded_chunk_at_the_padded_width(void **state)
{
    Rig rig = set_up(*state);
    Chunk chunk = ask(&rig, draft(&rig));
    expect_recorded(&rig, chunk);
    assert_true(same_bytes(chunk, library_chunk(&rig, &rig.fixture->observation)));

    const Vla__PredictResponse *reply = vla_last_reply(rig.connection);
    size_t width = sinew_model_describe(rig.model)->action_size;
    assert_int_equal(reply->action_dim, recorded_rows(rig.fixture, "noise").width);
    for (size_t i = 0; i < reply->n_action_chunk; i++)
        assert_true(i % reply->action_dim < width || reply->action_chunk[i] == 0);
    assert_true(reply->latency_ms_total >= reply->latency_ms_inference);
    assert_true(reply->latency_ms_inference > 0);
    take_down(rig);
}

/* As vla.cpp's client does. */
static void takes_views_that_the_client_resized(void **state)
{
    Fixture *fixture = *state;
    Rig rig = set_up(fixture);
    take_recorded_views(fixture, rig.model, &fixture->observation);
    Chunk chunk = ask(&rig, draft(&rig));
    expect_recorded(&rig, chunk);
    assert_true(same_bytes(chunk, library_chunk(&rig, &fixture->observation)));
    take_down(rig);
}

static void decodes_files(void **state)
{
    static const char *const paths[] = {IMAGES "baseline.jpg", IMAGES "palette.png"};
    Fixture *fixture = *state;
    Rig rig = set_up(fixture);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        size_t size;
        Image image;
        Error error = {0};
        uint8_t *file = (uint8_t *)read_whole_file(paths[i], &size);
        assert_true(image_decode(&image, file, size, paths[i], &error));

        Vla__PredictRequest *message = draft(&rig);
        for (size_t view = 0; view < message->n_images; view++) {
            vla__image__init(message->images[view]);
            message->images[view]->data = (ProtobufCBinaryData){size, file};
            fixture->frames[view] = (sinew_frame){fixture->frames[view].camera,
                                                  image.pixels,
                                                  image.width,
                                                  image.height,
                                                  0,
                                                  SINEW_PIXELS_RGB};
        }
        assert_true(same_bytes(ask(&rig, message), library_chunk(&rig, &fixture->observation)));
        message->images[0]->data.len = 2;
        expect_refused(&rig, message, "wrist");
        free(image.pixels);
        free(file);
    }
    take_down(rig);
}

static void refuses_fields_by_name(void **state)
{
    Rig rig = set_up(*state);
    float value = 1;
    Vla__PredictRequest good = *draft(&rig);
    Vla__PredictRequest bad[8] = {good, good, good, good, good, good, good, good};
    bad[0].precomputed_img_emb = bad[1].prev_actions = &value;
    bad[0].n_precomputed_img_emb = bad[1].n_prev_actions = 1;
    bad[2].inference_delay = 1;
    bad[3].n_lang_tokens = 0;
    bad[4].n_noise--;
    bad[5].n_state = 5;
    bad[6].n_images = 0;
    bad[7].lang_tokens = &(int32_t){-1};
    bad[7].n_lang_tokens = 1;
    const char *mentions[] = {
        "precomputed_img_emb",
        "prev_actions",
        "inference_delay",
        "lang_tokens",
        "the noise has 76",
        "the state has 5",
        "sent 0 images; the policy expects, in this order: observation.images.wrist, ",
        "-1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_refused(&rig, &bad[i], mentions[i]);

    expect_recorded(&rig, ask(&rig, &good));
    good.state[6] = 1;
    expect_refused(&rig, &good, "7 values before its padding");
    take_down(rig);
}

static void refuses_bad_images(void **state)
{
    Rig rig = set_up(*state);
    Vla__PredictRequest *message = draft(&rig);
    Vla__Image *image = message->images[1];
    image->encoding = VLA__IMAGE__ENCODING__F32_RGB_01;
    expect_refused(&rig, message, "8235 bytes, but 45 x 61 pixels of F32_RGB_01 take 32940");
    image->width = image->height = 1;
    image->data = (ProtobufCBinaryData){3 * sizeof(float), (uint8_t *)(float[]){0, NAN, 0}};
    expect_refused(&rig, message, "not finite");
    image->width = MAX_SERVED_SIDE + 1;
    expect_refused(&rig, message, "a side must be");
    image->encoding = (Vla__Image__Encoding)3;
    expect_refused(&rig, message, "unknown encoding 3");

    message = draft(&rig);
    message->images[message->n_images++] = image;
    expect_refused(&rig, message, "sent 4 images");
    message->n_images = 2;
    expect_refused(&rig, message, "missing camera observation.images.top");
    take_down(rig);
}

static void takes_a_padded_task_with_its_mask(void **state)
{
    enum {
        WORDS = 3,
        PADDED = 5
    };
    Rig rig = set_up(*state);
    Vla__PredictRequest *message = draft(&rig);
    int32_t tokens[PADDED] = {message->lang_tokens[0], message->lang_tokens[1],
                              message->lang_tokens[message->n_lang_tokens - 1]};
    message->lang_tokens = tokens;
    message->n_lang_tokens = WORDS;
    Chunk plain = ask(&rig, message);

    /* A new connection, as the policy has a history. */
    VLA_CLIENT.close(rig.connection);
    rig.connection = VLA_CLIENT.connect(&rig.served, rig.model, rig.fixture->folder.text);
    uint32_t mask[PADDED] = {1, 1, 1};
    message = draft(&rig);
    message->lang_tokens = tokens;
    message->attention_mask = mask;
    message->n_lang_tokens = message->n_attention_mask = PADDED;
    assert_true(same_bytes(ask(&rig, message), plain));

    mask[WORDS] = 1;
    expect_refused(&rig, message, "attention_mask[3] must be 0");
    take_down(rig);
}

static void follows_only_the_policys_own_mask(void **state)
{
    Rig rig = set_up(*state);
    Vla__PredictRequest *message = draft(&rig);
    uint32_t *mask = message->attention_mask;
    size_t first_hidden = 0;
    while (mask[first_hidden])
        first_hidden++;
    assert_true(first_hidden < message->n_lang_tokens);

    size_t flips[] = {0, first_hidden, message->n_lang_tokens};
    for (size_t i = 0; i < COUNT_OF(flips); i++) {
        mask[flips[i]] ^= 1;
        expect_refused(&rig, message, path_format("attention_mask[%zu]", flips[i]).text);
        mask[flips[i]] ^= 1;
    }

    message->n_attention_mask = 1;
    expect_refused(&rig, message, "attention_mask has 1 values");
    message->n_attention_mask = 0;
    expect_refused(&rig, message, "sent 3 images");
    message->n_images = 2;
    expect_recorded(&rig, ask(&rig, message));
    take_down(rig);
}

static void relative_actions_need_a_state(void **state)
{
    Rig rig = set_up(*state);
    expect_logged(&rig.served, "relative to the state");
    Vla__PredictRequest *message = draft(&rig);
    memset(message->state, 0, message->n_state * sizeof(float));
    expect_refused(&rig, message, "needs the state");
    take_down(rig);
}

static void many_small_fields_are_refused(void **state)
{
    static const uint8_t fields[][2] = {{0x0a, 0}, {0x10, 1}, {0x78, 1}};
    Rig rig = set_up(*state);
    size_t size = 4 << 20;
    uint8_t *bytes = fixture_allocate(rig.fixture, size, 1);
    for (size_t kind = 0; kind < COUNT_OF(fields); kind++) {
        for (size_t i = 0; i < size; i++)
            bytes[i] = fields[kind][i % 2];
        vla_send_bytes(rig.connection, bytes, size);
        expect_error(&rig, "far more fields");
    }

    Vla__PredictRequest *message = draft(&rig);
    message->lang_tokens = &(int32_t){1};
    message->n_lang_tokens = 1;
    expect_refused(&rig, message, "act reads no text");
    take_down(rig);
}

static void each_connection_has_its_own_history(void **state)
{
    Rig rig = set_up(*state);
    Rig other = rig;
    other.connection = VLA_CLIENT.connect(&rig.served, rig.model, rig.fixture->folder.text);
    int stalled = dial(rig.served.port);
    send_all(stalled, "\xff\0\0", 3);

    Vla__PredictRequest *moved = draft(&other);
    moved->state[0] += 1;
    ask(&other, moved);
    Chunk first = ask(&rig, draft(&rig));
    expect_recorded(&rig, first);
    assert_false(same_bytes(ask(&other, draft(&other)), first));

    close(stalled);
    VLA_CLIENT.close(other.connection);
    take_down(rig);
}

static void refuses_to_start_with_what_it_cannot_carry(void **state)
{
    const Fixture *fixture = *state;
    Command command = COMMAND("serve", fixture->folder.text, "--protocol", "vla", "--port", "0",
                              "--monitor-port", "0");
    expect_refusal(joined(command, COMMAND("--api-key", "secret")), COMMAND("--api-key"));
    expect_refusal(joined(command, COMMAND("--task", "pick")), COMMAND("--task"));

    Outcome outcome = run_sinew(command);
    assert_int_equal(outcome.status, EXIT_REFUSED);
    assert_non_null(strstr(outcome.errors, "environment state"));
    outcome_free(outcome);
}

static void solves_the_demo(void **state)
{
    (void)state;
    expect_demo_solved(&VLA_CLIENT);
}

static void cancels_for_a_vanished_client(void **state)
{
    (void)state;
    expect_vanished_client_cancelled(&VLA_CLIENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(noise_gives_the_recorded_chunk_at_the_padded_width, "evo1_basic"),
        FIXTURE_TEST(noise_gives_the_recorded_chunk_at_the_padded_width, "evo1_options"),
        FIXTURE_TEST(noise_gives_the_recorded_chunk_at_the_padded_width, "groot_n17_grouped"),
        FIXTURE_TEST(noise_gives_the_recorded_chunk_at_the_padded_width, "pi05_wide"),
        FIXTURE_TEST(noise_gives_the_recorded_chunk_at_the_padded_width, "smolvla_empty_cameras"),
        FIXTURE_TEST(noise_gives_the_recorded_chunk_at_the_padded_width, "vla_jepa_basic"),
        FIXTURE_TEST(takes_views_that_the_client_resized, "groot_n15_nvidia"),
        FIXTURE_TEST(takes_views_that_the_client_resized, "pi05_openpi"),
        FIXTURE_TEST(takes_views_that_the_client_resized, "smolvla_basic"),
        FIXTURE_TEST(decodes_files, "act_basic"),
        FIXTURE_TEST(refuses_fields_by_name, "smolvla_basic"),
        FIXTURE_TEST(refuses_bad_images, "smolvla_basic"),
        FIXTURE_TEST(follows_only_the_policys_own_mask, "evo1_basic"),
        FIXTURE_TEST(takes_a_padded_task_with_its_mask, "octo_basic"),
        FIXTURE_TEST(relative_actions_need_a_state, "pi05_openpi"),
        FIXTURE_TEST(many_small_fields_are_refused, "act_basic"),
        FIXTURE_TEST(each_connection_has_its_own_history, "diffusion_basic"),
        FIXTURE_TEST(refuses_to_start_with_what_it_cannot_carry, "act_ensemble_no_images"),
        cmocka_unit_test(solves_the_demo),
        cmocka_unit_test(cancels_for_a_vanished_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + check_every_policy(&VLA_CLIENT);
}
