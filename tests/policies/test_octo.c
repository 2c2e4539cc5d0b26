/* Octo's history, task, statistics and refusals. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"
#include "support/stand_in.h"
#include "support/temporary.h"

#include <string.h>

#define EPISODE "episode.safetensors"
#define LAST_TASK "open the top drawer and take out a spoon, then close it again and wipe the table"
#define PRIMARY "/model/observation_tokenizers/primary"
#define HEAD "/model/heads/action"
#define FRAMES "/export/finetune/frame_transform_kwargs"
#define AUGMENTED(how) "{'image_augment_kwargs': " how "}"
#define CROP(scale, ratio)                                                                         \
    "{'augment_order': ['random_resized_crop'], 'random_resized_crop': {'scale': " scale           \
    ", 'ratio': " ratio "}}"
#define USUAL_CROP CROP("[0.8, 1]", "[0.9, 1.1]")

enum {
    TICKS = 4,
    TICK_WITHOUT_WRIST = 2
};

static const sinew_load_options IN_F32 = {.precision = SINEW_PRECISION_F32};
static const sinew_session_options ONE_THREAD = {.threads = 1};

/* As tests/fixtures/policies/octo.md describes it. */
static sinew_observation tick_of(Fixture *fixture, size_t tick)
{
    sinew_observation o = with_frames_of_tick(fixture, tick);
    o.frame_count -= tick == TICK_WITHOUT_WRIST;
    o.state = stored_rows(fixture, EPISODE, "states").values + tick * o.state_size;
    if (tick + 1 == TICKS)
        o.task = LAST_TASK;
    return o;
}

static void expect_tick(Fixture *fixture, sinew_session *session, size_t tick, double tolerance)
{
    sinew_observation o = tick_of(fixture, tick);
    Rows chunks = stored_rows(fixture, EPISODE, "chunks");
    Rows expected = {chunks.values + tick * chunks.width, 1, chunks.width};
    double error = relative_error(predict(session, &o).values, expected);
    require(error <= tolerance, "tick %zu is off by %.2e", tick, error);
}

static void expect_failure(sinew_session *session, const sinew_observation *o, const char *cause)
{
    Chunk chunk;
    Error error = {0};
    sinew_predict(session, o, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, cause);
}

typedef struct {
    size_t frames, tasks;
} Encoded;

static void count_encodings(void *context, const sinew_tap *tap)
{
    Encoded *counts = context;
    counts->frames += strcmp(tap->name, "tower") == 0;
    counts->tasks += strcmp(tap->name, "text_encoder") == 0;
}

static void replay_episode(Fixture *fixture, sinew_load_options options, double tolerance)
{
    Encoded counts = {0};
    sinew_model *model = load_model(fixture, options);
    sinew_session *session = create_session(
        model, (sinew_session_options){
                   .threads = 1, .on_tap = count_encodings, .observer_context = &counts});

    for (size_t tick = 0; tick < TICKS; tick++)
        expect_tick(fixture, session, tick, tolerance);
    assert_int_equal(counts.frames, 2 * TICKS - 1);
    assert_int_equal(counts.tasks, 2);

    sinew_session_reset(session);
    expect_tick(fixture, session, 0, tolerance);
    sinew_session_free(session);
    sinew_model_free(model);
}

static void an_episode_encodes_each_frame_and_task_once(void **state)
{
    replay_episode(*state, IN_F32, F32_TOLERANCE);
    stand_in_start((StandIn){0});
    replay_episode(*state, (sinew_load_options){.device = SINEW_DEVICE_HEXAGON},
                   I16_STAGE_TOLERANCE);
}

static void ticks_without_a_prediction_are_seen_and_failed_ones_are_not(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    for (size_t tick = 0; tick + 1 < TICKS; tick++) {
        Chunk action;
        sinew_observation o = tick_of(fixture, tick);
        assert_int_equal(sinew_next_action(runner.session, &o, action.values, CHUNK_CAPACITY, NULL),
                         SINEW_OK);
    }

    sinew_observation wrong = tick_of(fixture, 0);
    wrong.task = NULL;
    wrong.tokens = (const int32_t[]){5, 1000, 1};
    wrong.token_count = 3;
    expect_failure(runner.session, &wrong, "id 1000 is outside");
    expect_tick(fixture, runner.session, TICKS - 1, F32_TOLERANCE);
    runner_close(runner);
}

static void resized_frames_and_padded_tokens_give_the_same_bytes(void **state)
{
    Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_frame *views[2];
    sinew_frame frames[COUNT_OF(views)];
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        assert_int_equal(sinew_view_create(model, &fixture->observation, i, &views[i], NULL),
                         SINEW_OK);
        frames[i] = *views[i];
    }

    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = fixture_allocate(fixture, ids.rows, sizeof *tokens);
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];
    assert_int_equal(tokens[ids.rows - 1], 0);

    sinew_observation o = fixture->observation;
    o.frames = frames;
    o.task = NULL;
    o.tokens = tokens;
    o.token_count = ids.rows;
    assert_true(same_bytes(predict_in_new_session(model, ONE_THREAD, &o),
                           predict_in_new_session(model, ONE_THREAD, &fixture->observation)));

    for (size_t i = 0; i < COUNT_OF(views); i++)
        sinew_view_free(views[i]);
    sinew_model_free(model);
}

static void only_a_camera_that_training_lacked_may_be_absent(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, "config.json", "/export/finetune/dataset_kwargs/image_obs_keys/wrist",
              "\"hand\"");
    Runner runner = runner_open(fixture, SINEW_PRECISION_DEFAULT);
    sinew_observation o = tick_of(fixture, TICK_WITHOUT_WRIST);
    expect_failure(runner.session, &o, "missing camera observation.images.image_wrist");
    o.frames++;
    expect_failure(runner.session, &o, "missing camera observation.images.image_primary");

    o = fixture->observation;
    o.has_resized_frames = true;
    expect_failure(runner.session, &o, "is 83 x 31, but the policy takes 46 x 35");
    runner_close(runner);
}

static void a_fine_tune_may_have_only_a_wrist_camera(void **state)
{
    Fixture *fixture = *state;
    assert_true(load_warns(fixture, USUAL_OPTIONS, "never saw image_wrist"));
    edit_json(fixture, "config.json", "/export/finetune/dataset_kwargs/image_obs_keys",
              "{'primary': null, 'wrist': 'hand'}");
    assert_true(load_warns(fixture, USUAL_OPTIONS, "never saw image_primary"));

    Chunk with_both = predict_in_new_model(fixture, USUAL_OPTIONS);
    fixture->observation.frames++;
    fixture->observation.frame_count--;
    assert_false(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), with_both));

    edit_json(fixture, "config.json", "/export/finetune/dataset_kwargs/image_obs_keys/wrist",
              "null");
    fixture->observation.frame_count = 0;
    assert_false(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), with_both));
}

static Chunk predict_after_training_with(Fixture *fixture, const char *frame_settings)
{
    edit_json(fixture, "config.json", FRAMES, frame_settings);
    return predict_in_new_model(fixture, IN_F32);
}

static void frames_are_cropped_as_in_the_fine_tune(void **state)
{
    Fixture *fixture = *state;
    Chunk usual = predict_in_new_model(fixture, IN_F32);
    Chunk primary = predict_after_training_with(fixture, AUGMENTED("{'primary': " USUAL_CROP "}"));
    assert_true(same_bytes(primary, usual));

    Chunk both = predict_after_training_with(fixture, AUGMENTED(USUAL_CROP));
    Chunk each = predict_after_training_with(
        fixture, AUGMENTED("{'primary': " USUAL_CROP ", 'wrist': " USUAL_CROP "}"));
    assert_true(same_bytes(both, each));
    assert_false(same_bytes(both, usual));

    Chunk uncropped = predict_after_training_with(fixture, "{}");
    Chunk whole = predict_after_training_with(fixture, AUGMENTED(CROP("[1, 1]", "[1, 1]")));
    assert_true(same_bytes(whole, uncropped));
    assert_false(same_bytes(uncropped, usual));
}

static void expect_refusal(const Fixture *fixture, sinew_load_options options, sinew_status status,
                           const char *cause)
{
    Error error = try_loading(fixture->folder.text, options);
    assert_refusal(&error, status, cause);
}

static void a_dataset_is_chosen_by_name(void **state)
{
    Fixture *fixture = *state;
    Chunk alone = predict_in_new_model(fixture, (sinew_load_options){0});
    edit_json(fixture, "dataset_statistics.json", "/other",
              "{\"action\": {\"mean\": [0], \"std\": [1]}, "
              "\"proprio\": {\"mean\": [0], \"std\": [1]}}");

    sinew_load_options named = {.statistics = "tiny_dataset"};
    assert_true(same_bytes(predict_in_new_model(fixture, named), alone));
    expect_refusal(fixture, (sinew_load_options){0}, SINEW_BAD_INPUT, "tiny_dataset, other");
    expect_refusal(fixture, (sinew_load_options){.statistics = "other"}, SINEW_BAD_FILE,
                   "proprio has 1 values, but the policy takes 5");
    named.solver_steps = 3;
    expect_refusal(fixture, named, SINEW_BAD_INPUT, "only take the 5 of its training");
}

static void a_mixture_names_each_datasets_kind_of_statistics(void **state)
{
    Fixture *fixture = *state;
    Chunk bounded = predict_in_new_model(fixture, (sinew_load_options){0});
    edit_json(fixture, "config.json", "/export/finetune", "null");
    assert_false(same_bytes(predict_in_new_model(fixture, (sinew_load_options){0}), bounded));
    edit_json(fixture, "config.json", "/dataset_kwargs",
              "{\"dataset_kwargs_list\": [{\"action_proprio_normalization_type\": \"bounds\"}]}");
    assert_true(same_bytes(predict_in_new_model(fixture, (sinew_load_options){0}), bounded));
}

static void the_first_releases_bounds_are_the_extremes(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = predict_in_new_model(fixture, (sinew_load_options){0});
    for (size_t vector = 0; vector < 2; vector++) {
        edit_bytes(fixture, "dataset_statistics.json", "\"min\"", "\"old\"");
        edit_bytes(fixture, "dataset_statistics.json", "\"max\"", "\"old\"");
    }
    for (size_t vector = 0; vector < 2; vector++) {
        edit_bytes(fixture, "dataset_statistics.json", "\"p01\"", "\"min\"");
        edit_bytes(fixture, "dataset_statistics.json", "\"p99\"", "\"max\"");
    }
    assert_true(same_bytes(predict_in_new_model(fixture, (sinew_load_options){0}), expected));
}

static void the_first_releases_name_for_the_chunk_is_read(void **state)
{
    Fixture *fixture = *state;
    Chunk before = predict_in_new_model(fixture, (sinew_load_options){0});
    edit_json(fixture, "config.json", HEAD "/kwargs/action_horizon", "null");
    edit_json(fixture, "config.json", HEAD "/kwargs/pred_horizon", "5");
    assert_true(same_bytes(predict_in_new_model(fixture, (sinew_load_options){0}), before));
    expect_refusal(fixture, (sinew_load_options){.statistics = "bridge_dataset"}, SINEW_BAD_INPUT,
                   "one dataset, with no name");
}

static void what_is_not_run_is_refused_by_name(void **state)
{
    static const struct {
        const char *pointer, *value;
        sinew_status status;
        const char *cause;
    } cases[] = {
        {"/export", "null", SINEW_UNSUPPORTED, "tools/export_octo.py"},
        {"/export/window_size", "5", SINEW_BAD_FILE, "window_size"},
        {"/export/finetune/modality", "\"image_conditioned\"", SINEW_UNSUPPORTED, "modality"},
        {"/export/finetune/dataset_kwargs/skip_norm", "true", SINEW_UNSUPPORTED, "skip_norm"},
        {"/export/finetune/traj_transform_kwargs", "{'post_chunk_transforms': [{}]}",
         SINEW_UNSUPPORTED, "post_chunk_transforms"},
        {"/export/finetune/traj_transform_kwargs",
         "{'goal_relabeling_strategy': 'uniform', 'task_augment_kwargs': {'keep_image_prob': 1}}",
         SINEW_UNSUPPORTED, "keep_image_prob"},
        {FRAMES, AUGMENTED(CROP("[0.8, 1]", "[1, 2]")), SINEW_UNSUPPORTED, "proportions"},
        {FRAMES, AUGMENTED(CROP("[1, 3]", "[1, 1]")), SINEW_BAD_FILE, "scale"},
        {"/export/inputs/primary/depth_primary", "[35, 46, 1]", SINEW_UNSUPPORTED, "each input"},
        {"/export/inputs/primary/image_primary", "[2, 2, 3]", SINEW_BAD_FILE, "too small"},
        {"/export/text_encoder/model_type", "\"bert\"", SINEW_UNSUPPORTED, "only through T5"},
        {"/model/readouts/value", "1", SINEW_UNSUPPORTED, "only one group"},
        {"/model/transformer_kwargs/rotary", "true", SINEW_UNSUPPORTED, "rotary"},
        {"/model/transformer_kwargs/num_attention_heads", "7", SINEW_BAD_FILE, "must divide"},
        {PRIMARY "/kwargs/use_token_learner", "true", SINEW_UNSUPPORTED, "use_token_learner"},
        {PRIMARY "/kwargs/encoder/name", "\"ViTResnet\"", SINEW_UNSUPPORTED, "ViTResnet"},
        {PRIMARY "/kwargs/encoder/module", "\"my.encoders\"", SINEW_UNSUPPORTED, "my.encoders"},
        {PRIMARY "/kwargs/encoder/kwargs/use_film", "true", SINEW_UNSUPPORTED, "use_film"},
        {HEAD "/name", "\"UNetDDPMActionHead\"", SINEW_UNSUPPORTED, "UNetDDPMActionHead"},
        {HEAD "/args", "[\"readout_action\"]", SINEW_UNSUPPORTED, "by name"},
        {HEAD "/kwargs/readout_key", "\"obs\"", SINEW_UNSUPPORTED, "readout_key"},
        {HEAD "/kwargs/action_dim", "4", SINEW_BAD_FILE, "actions have 5 values"},
        {HEAD "/kwargs/use_map", "false", SINEW_BAD_FILE, "map_head"},
        {"/text_processor/name", "\"MuseEmbedding\"", SINEW_UNSUPPORTED, "MuseEmbedding"},
        {"/text_processor/kwargs/encode_with_model", "true", SINEW_UNSUPPORTED, "encode_with"},
    };
    Fixture *fixture = *state;
    size_t size;
    Path path = fixture_path(fixture, "config.json");
    char *original = read_whole_file(path.text, &size);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        edit_json(fixture, "config.json", cases[i].pointer, cases[i].value);
        expect_refusal(fixture, (sinew_load_options){0}, cases[i].status, cases[i].cause);
        write_whole_file(path.text, original, size);
    }
    free(original);
}

static void a_gguf_file_of_another_schedule_is_refused(void **state)
{
    Converted *converted = *state;
    edit_converted(converted, "cosine", "linear");
    Error error = try_loading(converted->fixture->model.text, converted->options);
    assert_refusal(&error, SINEW_UNSUPPORTED, "beta_schedule");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_episode_encodes_each_frame_and_task_once, "octo_basic"),
        FIXTURE_TEST(an_episode_encodes_each_frame_and_task_once, "octo_early"),
        FIXTURE_TEST(ticks_without_a_prediction_are_seen_and_failed_ones_are_not, "octo_early"),
        FIXTURE_TEST(resized_frames_and_padded_tokens_give_the_same_bytes, "octo_basic"),
        FIXTURE_TEST(only_a_camera_that_training_lacked_may_be_absent, "octo_early"),
        FIXTURE_TEST(a_fine_tune_may_have_only_a_wrist_camera, "octo_early"),
        FIXTURE_TEST(frames_are_cropped_as_in_the_fine_tune, "octo_early"),
        FIXTURE_TEST(a_dataset_is_chosen_by_name, "octo_basic"),
        FIXTURE_TEST(a_mixture_names_each_datasets_kind_of_statistics, "octo_early"),
        FIXTURE_TEST(the_first_releases_bounds_are_the_extremes, "octo_early"),
        FIXTURE_TEST(the_first_releases_name_for_the_chunk_is_read, "octo_early"),
        FIXTURE_TEST(what_is_not_run_is_refused_by_name, "octo_early"),
        CONVERTED_TEST(a_gguf_file_of_another_schedule_is_refused, "octo_plain"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
