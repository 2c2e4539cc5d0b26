/* What TurboVLA does beyond the tests that every fixture takes. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"
#include "support/temporary.h"

#include <sys/stat.h>

#define ARCHIVE "checkpoints/turbovla_libero.pth"
#define LIBERO_STATISTICS "libero_all4_stats.json"
#define STATISTICS "dataset_statistics.json"
#define OTHER_TASKS "other_tasks.safetensors"
#define TOWER "dinov3/config.json"
#define BERT "bert/config.json"

static Chunk actions_with(const Fixture *fixture, sinew_load_options options)
{
    options.precision = SINEW_PRECISION_F32;
    return predict_in_new_model(fixture, options);
}

static Chunk actions(const Fixture *fixture)
{
    return actions_with(fixture, USUAL_OPTIONS);
}

static void write_text(const Fixture *fixture, const char *file, const char *text)
{
    write_whole_file(fixture_path(fixture, file).text, text, strlen(text));
}

/* ---- The task ---- */

/* They fill their listed length, pass it, differ from a listed one only in case, and are too long.
 * One session takes them all, so none may be taken for the one before. */
static void each_task_has_the_authors_padding(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    Safetensors tasks;
    Error error = {0};
    assert_true(safetensors_open(&tasks, fixture_path(fixture, OTHER_TASKS).text, &error));
    assert_true(tasks.set.count > 0);

    sinew_observation observation = fixture->observation;
    observation.wants_normalised_actions = true;
    for (size_t i = 0; i < tasks.set.count; i++) {
        observation.task = tasks.set.tensors[i].name;
        double difference = largest_difference(predict(runner.session, &observation).values,
                                               stored_rows(fixture, OTHER_TASKS, observation.task));
        require(difference <= F32_TOLERANCE, "\"%s\" is off by %.2e", observation.task, difference);
    }
    safetensors_close(&tasks);
    runner_close(runner);
}

static void tokens_find_their_length_or_bring_it(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    Chunk listed = predict(runner.session, &fixture->observation);

    int32_t tokens[21] = {0};
    size_t real = 0;
    Rows ids = recorded_rows(fixture, "stage.tokens");
    for (; ids.values[real] != 0; real++)
        tokens[real] = (int32_t)ids.values[real];

    sinew_observation observation = fixture->observation;
    observation.task = NULL;
    observation.tokens = tokens;
    observation.token_count = real;
    assert_true(same_bytes(predict(runner.session, &observation), listed));
    observation.token_count = ids.rows;
    assert_true(same_bytes(predict(runner.session, &observation), listed));

    observation.token_count = COUNT_OF(tokens);
    Chunk longest = predict(runner.session, &observation);
    assert_false(same_bytes(longest, listed));
    fixture->observation.task = "Pick up the cube. Is there a bowl? Put it in";
    assert_true(same_bytes(predict(runner.session, &fixture->observation), longest));
    runner_close(runner);
}

static void count_task_work(void *count, const Timing *timing)
{
    *(size_t *)count += strcmp(timing->stage, "task") == 0;
}

static void bert_runs_once_for_each_task(void **state)
{
    Fixture *fixture = *state;
    size_t work = 0;
    sinew_model *model = load_model(fixture, USUAL_OPTIONS);
    sinew_session *session = create_session(
        model, (sinew_session_options){.diagnostics = &(Diagnostics){.on_timing = count_task_work},
                                       .observer_context = &work});

    Chunk first = predict(session, &fixture->observation);
    size_t once = work;
    assert_true(once > 0 && same_bytes(predict(session, &fixture->observation), first));
    assert_int_equal(work, once);

    fixture->observation.task = "open a drawer";
    assert_false(same_bytes(predict(session, &fixture->observation), first));
    assert_int_equal(work, 2 * once);
    runner_close((Runner){model, session});
}

/* ---- The robot ---- */

static void libero_takes_only_frames_of_its_own_size(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_DEFAULT);
    fixture->frames[1].height--;

    Chunk chunk;
    sinew_error error;
    sinew_predict(runner.session, &fixture->observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "wrist_image is 21 x 20, but the policy takes only");
    runner_close(runner);
}

static void frames_of_floats_are_normalised_alike(void **state)
{
    Fixture *fixture = *state;
    sinew_frame *frame = &fixture->frames[0];
    size_t count = frame->width * frame->height * 3;
    float *values = fixture_allocate(fixture, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)frame->pixels[i] / UINT8_MAX;

    frame->pixels = (const uint8_t *)values;
    frame->format = SINEW_PIXELS_RGB_FLOATS;
    Rows expected = recorded_rows(fixture, "stage.actions");
    assert_true(largest_difference(actions(fixture).values, expected) <= F32_TOLERANCE);
}

static void robotwins_grippers_follow_their_arms(void **state)
{
    Fixture *fixture = *state;
    fixture->observation.wants_continuous_gripper = true;
    Chunk chunk = actions(fixture);
    Rows normalised = recorded_rows(fixture, "stage.normalised_actions");
    assert_float_equal(chunk.values[6], normalised.values[12], F32_TOLERANCE);
    assert_float_equal(chunk.values[13], normalised.values[13], F32_TOLERANCE);

    sinew_model *model = load_model(fixture, USUAL_OPTIONS);
    const sinew_model_info *info = sinew_model_describe(model);
    assert_true(info->action_range->low[6] == 0 && info->action_range->low[12] < 0);
    assert_true(info->state_range->high[6] == 1 && info->typical_state[6] == 0.5f);
    sinew_model_free(model);
}

static void statistics_are_named_or_declined(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    assert_true(same_bytes(actions_with(fixture, (sinew_load_options){.statistics = "libero_all4"}),
                           expected));

    move_file(fixture, LIBERO_STATISTICS, "mine.json");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "no " LIBERO_STATISTICS);
    Path path = fixture_path(fixture, "mine.json");
    assert_true(
        same_bytes(actions_with(fixture, (sinew_load_options){.statistics = path.text}), expected));

    sinew_load_options declined = {.statistics = "none"};
    fixture->observation.state = recorded_rows(fixture, "stage.state").values;
    assert_true(load_warns(fixture, declined, "not in the robot's units"));
    assert_true(largest_difference(actions_with(fixture, declined).values,
                                   recorded_rows(fixture, "stage.normalised_actions")) <=
                F32_TOLERANCE);
}

/* ---- The files ---- */

static void a_release_holds_both_checkpoints(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    Fixture *other = fixture_open("turbovla_robotwin");
    copy_folder(fixture_path(other, "checkpoints").text, fixture_path(fixture, "checkpoints").text);
    fixture_close(other);

    assert_int_equal(mkdir(fixture_path(fixture, "checkpoints/libero").text, S_IRWXU), 0);
    move_file(fixture, ARCHIVE, "checkpoints/libero/object.pth");
    write_text(fixture, "config.json", "{\"model_type\": \"turbovla\"}");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_INPUT, "checkpoints/libero/object.pth");
    assert_true(
        same_bytes(actions_with(fixture, (sinew_load_options){.embodiment = "libero"}), expected));
    expect_load_refusal(fixture, (sinew_load_options){.embodiment = "robotwin"}, SINEW_BAD_FILE,
                        "put its run's config.yaml");

    fixture->model = fixture_path(fixture, "checkpoints/libero/object.pth");
    assert_true(same_bytes(actions(fixture), expected));
    expect_load_refusal(fixture, (sinew_load_options){.embodiment = "robotwin"}, SINEW_BAD_INPUT,
                        "is for libero");
}

static void a_damaged_archive_is_named(void **state)
{
    write_text(*state, ARCHIVE, "not an archive");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, ARCHIVE);
}

static void the_encoders_configs_are_never_guessed(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    move_file(fixture, "dinov3", "tower");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "config.json with --backbone");

    Path folder = fixture_path(fixture, "tower");
    sinew_load_options options = {.backbone = folder.text};
    assert_true(same_bytes(actions_with(fixture, options), expected));
    move_file(fixture, BERT, "moved.json");
    expect_load_refusal(fixture, options, SINEW_BAD_FILE, "BERT's config.json beside");
}

static void starvlas_newer_config_is_the_same_model(void **state)
{
    static const char config[] = "framework:\n"
                                 "  name: TurboVLA\n"
                                 "  text:\n    bert_path: bert\n"
                                 "  vision:\n    model_path: dinov3\n    image_size: 15\n"
                                 "  action:\n    horizon: 7\n    num_layers: 1\n"
                                 "  interaction:\n    hidden_dim: 18\n    nheads: 6\n"
                                 "    num_layers: 2\n";
    Chunk expected = actions(*state);
    write_text(*state, "config.yaml", config);
    assert_true(same_bytes(actions(*state), expected));

    write_text(*state, "config.yaml",
               path_format("%s    residual_style: normalized\n", config).text);
    assert_false(same_bytes(actions(*state), expected));
    write_text(*state, "config.yaml", path_format("%s    residual_style: none\n", config).text);
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "normalized or pre_norm");
}

static void bad_yaml_settings_are_refused_by_name(void **state)
{
    static const struct {
        const char *old, *new;
        sinew_status status;
        const char *cause;
    } faults[] = {{"action_mode: abs", "action_mode: rel", SINEW_UNSUPPORTED, "action_mode"},
                  {"model_type: act", "model_type: dit", SINEW_UNSUPPORTED, "action_model_type"},
                  {"act_nheads: 6", "act_nheads: 3", SINEW_UNSUPPORTED, "act_nheads"},
                  {"image_size: 15", "image_size: 16", SINEW_BAD_FILE, "whole patches"},
                  {"image_size: 15", "image_size: 20", SINEW_BAD_FILE, "patch_position_embedding"},
                  {"num_views: 3", "num_views: 2", SINEW_BAD_FILE, "view_embedding"},
                  {" hidden_dim: 18", " hidden_dim: 19", SINEW_BAD_FILE, "divide hidden_dim"},
                  {" num_layers: 2", " num_layers: 1", SINEW_BAD_FILE, "has no place"},
                  {"action_dim: 14", "action_dim: 12", SINEW_UNSUPPORTED, "RoboTwin's 14"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        edit_bytes(*state, "config.yaml", faults[i].old, faults[i].new);
        expect_load_refusal(*state, USUAL_OPTIONS, faults[i].status, faults[i].cause);
        edit_bytes(*state, "config.yaml", faults[i].new, faults[i].old);
    }
}

static const BadSetting FAULTS[] = {
    {TOWER, "/use_gated_mlp", "true", SINEW_UNSUPPORTED, "use_gated_mlp"},
    {TOWER, "/hidden_size", "48", SINEW_BAD_FILE, "24 wide"},
    {TOWER, "/num_attention_heads", "5", SINEW_BAD_FILE, "num_attention_heads"},
    {TOWER, "/num_attention_heads", "4", SINEW_BAD_FILE, "multiple of 4"},
    {TOWER, "/rope_theta", "0", SINEW_BAD_FILE, "rope_theta"},
    {"dinov3/preprocessor_config.json", "/do_center_crop", "true", SINEW_UNSUPPORTED, "crop"},
    {"dinov3/preprocessor_config.json", "/resample", "0", SINEW_BAD_FILE, "resample"},
    {BERT, "/position_embedding_type", "\"relative_key\"", SINEW_UNSUPPORTED, "absolute"},
    {BERT, "/num_attention_heads", "2", SINEW_BAD_FILE, "num_attention_heads"},
    {STATISTICS, "/new_embodiment/state", "{\"min\": [0], \"max\": [1]}", SINEW_BAD_FILE,
     "state has 1 values"},
    {STATISTICS, "/new_embodiment/action/mask", "[true]", SINEW_BAD_FILE, "mask"},
    {STATISTICS, "/another", "{}", SINEW_BAD_INPUT, "choose one with --statistics"}};

static void bad_settings_are_refused_by_name(void **state)
{
    expect_settings_refused(*state, FAULTS, COUNT_OF(FAULTS));
}

static void options_of_the_archive_are_judged(void **state)
{
    edit_bytes(*state, ARCHIVE, "text_dropout", "text_lookout");
    assert_true(load_warns(*state, USUAL_OPTIONS, "interaction.text_lookout"));
    edit_bytes(*state, ARCHIVE, "key_padding_mask", "key_padding_less");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "padding_strategy");
}

static void a_gguf_file_tells_what_it_lacks(void **state)
{
    Converted *converted = *state;
    assert_true(load_warns(converted->fixture, converted->options, "lacks DINOv3's final norm"));

    converted->options.statistics = NULL;
    expect_load_refusal(converted->fixture, converted->options, SINEW_BAD_FILE,
                        "name the file with --statistics");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_task_has_the_authors_padding, "turbovla_libero"),
        FIXTURE_TEST(each_task_has_the_authors_padding, "turbovla_wide"),
        FIXTURE_TEST(tokens_find_their_length_or_bring_it, "turbovla_libero"),
        FIXTURE_TEST(bert_runs_once_for_each_task, "turbovla_robotwin"),
        FIXTURE_TEST(libero_takes_only_frames_of_its_own_size, "turbovla_libero"),
        FIXTURE_TEST(frames_of_floats_are_normalised_alike, "turbovla_libero"),
        FIXTURE_TEST(robotwins_grippers_follow_their_arms, "turbovla_robotwin"),
        FIXTURE_TEST(statistics_are_named_or_declined, "turbovla_libero"),
        FIXTURE_TEST(a_release_holds_both_checkpoints, "turbovla_libero"),
        FIXTURE_TEST(a_damaged_archive_is_named, "turbovla_libero"),
        FIXTURE_TEST(the_encoders_configs_are_never_guessed, "turbovla_libero"),
        FIXTURE_TEST(starvlas_newer_config_is_the_same_model, "turbovla_robotwin"),
        FIXTURE_TEST(bad_yaml_settings_are_refused_by_name, "turbovla_robotwin"),
        FIXTURE_TEST(bad_settings_are_refused_by_name, "turbovla_robotwin"),
        FIXTURE_TEST(options_of_the_archive_are_judged, "turbovla_libero"),
        CONVERTED_TEST(a_gguf_file_tells_what_it_lacks, "turbovla"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
