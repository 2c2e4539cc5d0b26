/* Diffusion Policy's history, schedulers, noise and refusals. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/parity_policy.h"
#include "support/program_inputs.h"
#include "support/refusal.h"
#include "support/stand_in.h"

#include <string.h>

#include "format/json.h"

#define EPISODE "episode.safetensors"
#define SCHEDULERS "schedulers.safetensors"

static const sinew_session_options ONE_THREAD = {.threads = 1};

/* As tests/oracle/diffusion_cases.py makes it. */
static sinew_observation tick_of(Fixture *fixture, size_t tick)
{
    sinew_observation o = with_frames_of_tick(fixture, tick);
    o.state = stored_rows(fixture, EPISODE, "states").values + tick * o.state_size;
    if (o.environment_state)
        o.environment_state = stored_rows(fixture, EPISODE, "environment_states").values +
                              tick * o.environment_state_size;
    return o;
}

static void expect_tick(const float *found, Rows recorded, size_t tick, double tolerance)
{
    Rows expected = {recorded.values + tick * recorded.width, 1, recorded.width};
    double error = relative_error(found, expected);
    require(error <= tolerance, "tick %zu is off by %.2e", tick, error);
}

static void count_frames(void *count, const sinew_tap *tap)
{
    *(size_t *)count += strcmp(tap->name, "tower") == 0;
}

static void next_action_follows_select_action(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    Rows actions = stored_rows(fixture, EPISODE, "actions");

    for (size_t tick = 0; tick < 2 * actions.rows; tick++) {
        if (tick == actions.rows)
            sinew_session_reset(runner.session);

        sinew_error error;
        float action[CHUNK_CAPACITY];
        sinew_observation o = tick_of(fixture, tick % actions.rows);
        o.state_size--;
        assert_int_equal(sinew_next_action(runner.session, &o, action, actions.width, &error),
                         SINEW_BAD_INPUT);
        o.state_size++;
        require(sinew_next_action(runner.session, &o, action, actions.width, &error) == SINEW_OK,
                "%s", error.message);
        expect_tick(action, actions, tick % actions.rows, F32_TOLERANCE);
    }
    runner_close(runner);
}

static void replay_predictions(Fixture *fixture, sinew_load_options options, double tolerance)
{
    size_t frames = 0;
    sinew_model *model = load_model(fixture, options);
    sinew_session *session = create_session(
        model,
        (sinew_session_options){.threads = 1, .on_tap = count_frames, .observer_context = &frames});

    for (size_t tick = 0; tick < 4; tick++) {
        sinew_observation o = tick_of(fixture, tick);
        expect_tick(predict(session, &o).values, stored_rows(fixture, EPISODE, "chunks"), tick,
                    tolerance);
        assert_int_equal(frames, (tick + 1) * o.frame_count);
    }
    sinew_session_free(session);
    sinew_model_free(model);
}

static void each_prediction_sees_the_last_and_encodes_only_its_own_frames(void **state)
{
    replay_predictions(*state, (sinew_load_options){.precision = SINEW_PRECISION_F32},
                       F32_TOLERANCE);
    stand_in_start((StandIn){0});
    replay_predictions(*state, (sinew_load_options){.device = SINEW_DEVICE_HEXAGON},
                       I16_STAGE_TOLERANCE);
}

static void cancel_at_denoiser(void *context, const sinew_tap *tap)
{
    sinew_session **session = context;
    if (strcmp(tap->name, "denoiser") == 0)
        sinew_session_cancel(*session);
}

static void expect_failure(sinew_session *session, const sinew_observation *o, sinew_status status,
                           const char *cause)
{
    Chunk chunk;
    Error error = {0};
    assert_int_equal(sinew_predict(session, o, chunk.values, CHUNK_CAPACITY, &error), status);
    assert_refusal(&error, status, cause);
}

/* The first two ticks come by sinew_next_action, so the second's frames are still waiting. */
static void a_failed_request_leaves_the_history_alone(void **state)
{
    Fixture *fixture = *state;
    sinew_session *to_cancel = NULL;
    sinew_model *model =
        load_model(fixture, (sinew_load_options){.precision = SINEW_PRECISION_F32});
    sinew_session *session =
        create_session(model, (sinew_session_options){.on_tap = cancel_at_denoiser,
                                                      .observer_context = &to_cancel});
    for (size_t tick = 0; tick < 2; tick++) {
        Chunk action;
        sinew_observation o = tick_of(fixture, tick);
        assert_int_equal(sinew_next_action(session, &o, action.values, CHUNK_CAPACITY, NULL),
                         SINEW_OK);
    }

    sinew_observation other = tick_of(fixture, 5);
    to_cancel = session;
    expect_failure(session, &other, SINEW_CANCELLED, "cancelled");
    to_cancel = NULL;

    other.environment_state = (float[]){3e38f, -3e38f, 3e38f};
    expect_failure(session, &other, SINEW_NOT_FINITE, "not finite");

    sinew_frame frames[] = {other.frames[0], other.frames[1]};
    frames[0].height = 32;
    other = fixture->observation;
    other.frames = frames;
    expect_failure(session, &other, SINEW_BAD_INPUT,
                   "is 70 x 32, but this policy has no resize_shape");

    sinew_observation o = tick_of(fixture, 2);
    expect_tick(predict(session, &o).values, stored_rows(fixture, EPISODE, "chunks"), 2,
                F32_TOLERANCE);
    sinew_session_free(session);
    sinew_model_free(model);
}

/* `changes` is a JSON object. The old config.json is returned, to put back. */
static json_object *change_config(const Fixture *fixture, const char *changes)
{
    Path path = fixture_path(fixture, "config.json");
    json_object *original = json_object_from_file(path.text);
    json_object *options = json_tokener_parse(changes);
    require(original && options, "cannot apply %s", changes);
    json_object_object_foreach(options, key, value) edit_json(
        fixture, "config.json", path_format("/%s", key).text, json_object_to_json_string(value));
    json_object_put(options);
    return original;
}

static void restore_config(const Fixture *fixture, json_object *original)
{
    assert_int_equal(json_object_to_file(fixture_path(fixture, "config.json").text, original), 0);
    json_object_put(original);
}

/* LeRobot's default has no resize and no crop. Here the caller crops, as the recording did. */
static void frames_may_go_in_as_they_are(void **state)
{
    Fixture *fixture = *state;
    json_object_put(change_config(fixture,
                                  "{'crop_shape': null,"
                                  " 'input_features/observation.images.top/shape': [3, 64, 40],"
                                  " 'input_features/observation.images.side/shape': [3, 64, 40]}"));
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    expect_failure(runner.session, &fixture->observation, SINEW_BAD_INPUT, "trained on 40 x 64");

    for (sinew_frame *frame = fixture->frames; frame < fixture->frames + 2; frame++) {
        frame->stride = 3 * frame->width;
        frame->pixels += 2 * frame->stride + 3 * 18;
        frame->width = 35;
        frame->height = 33;
    }
    expect_tick(predict(runner.session, &fixture->observation).values,
                stored_rows(fixture, EPISODE, "chunks"), 0, F32_TOLERANCE);
    runner_close(runner);
}

static void expect_scheduler(Fixture *fixture, const char *changes, sinew_load_options options,
                             double tolerance)
{
    sinew_model *model = load_model(fixture, options);
    const sinew_model_info *info = sinew_model_describe(model);
    sinew_observation o = fixture->observation;
    o.noise = stored_rows(fixture, SCHEDULERS, "noise").values;
    o.noise_size = larger(info->noise_steps, 1) * info->noise_rows * info->noise_width;

    Chunk chunk = predict_in_new_session(model, ONE_THREAD, &o);
    double error = largest_difference(chunk.values, stored_rows(fixture, SCHEDULERS, changes));
    require(error <= tolerance, "%s is off by %.2e in %s on %s", changes, error, info->precision,
            info->device);
    sinew_model_free(model);
}

/* This policy's actions are not normalised. */
static void every_scheduler_follows_diffusers(void **state)
{
    Fixture *fixture = *state;
    Error error = {0};
    Safetensors file;
    assert_true(safetensors_open(&file, fixture_path(fixture, SCHEDULERS).text, &error));
    assert_true(file.set.count > 1);
    stand_in_start((StandIn){0});

    for (const Tensor *chunk = file.set.tensors; chunk < file.set.tensors + file.set.count;
         chunk++) {
        if (chunk->name[0] != '{')
            continue;

        json_object *original = change_config(fixture, chunk->name);
        expect_scheduler(fixture, chunk->name,
                         (sinew_load_options){.precision = SINEW_PRECISION_F32}, F32_TOLERANCE);
        expect_scheduler(fixture, chunk->name, (sinew_load_options){.device = SINEW_DEVICE_CPU},
                         I16_ACTION_TOLERANCE);
        expect_scheduler(fixture, chunk->name, (sinew_load_options){.device = SINEW_DEVICE_HEXAGON},
                         I16_ACTION_TOLERANCE);
        restore_config(fixture, original);
    }
    safetensors_close(&file);
}

static void the_seed_gives_the_noise_that_is_not_given(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    const sinew_model_info *info = sinew_model_describe(runner.model);
    size_t start = info->noise_rows * info->noise_width;
    assert_int_equal(info->noise_steps, 3);

    sinew_observation o = fixture->observation;
    Chunk whole = predict(runner.session, &o);
    o.seed = 9;
    assert_true(same_bytes(predict(runner.session, &o), whole));

    o.noise_size = start;
    Chunk begun = predict(runner.session, &o);
    assert_false(same_bytes(begun, whole));
    assert_true(same_bytes(predict(runner.session, &o), begun));
    o.seed = 10;
    assert_false(same_bytes(predict(runner.session, &o), begun));

    for (o.noise_size = 2 * start; o.noise_size < 3 * start; o.noise_size += start - 1)
        expect_failure(runner.session, &o, SINEW_BAD_INPUT, "for each of its 3 steps");
    runner_close(runner);
}

static void the_program_takes_noise_for_each_step(void **state)
{
    Fixture *fixture = *state;
    Rows noise = recorded_rows(fixture, "noise");
    Command act = act_command(fixture, &fixture->observation);
    Command file = COMMAND("--noise", noise_argument(fixture, noise));
    json_object *result = expect_json(joined(joined(act, file), COMMAND("--json")));
    double expected = recorded_rows(fixture, "stage.actions").values[0];
    assert_float_equal(number_at(result, "/actions/0/0"), expected, I16_ACTION_TOLERANCE);
    json_object_put(result);

    noise.rows = 8;
    file = COMMAND("--noise", noise_argument(fixture, noise));
    expect_refusal(joined(act, file), COMMAND("[4, 3] or [3, 4, 3]"));
    json_object_put(expect_json(joined(joined(act, file), COMMAND("--steps", "2", "--json"))));
}

/* The recording's noise is for fewer steps than the last check takes. */
static void a_check_follows_other_steps(void **state)
{
    const Fixture *fixture = *state;
    Path recording = fixture_path(fixture, "other_steps.safetensors");
    Command check = COMMAND("check", fixture->folder.text, "--reference", recording.text);
    expect_refusal(check, COMMAND("recorded with 2", "--steps 2"));
    expect_output(joined(check, COMMAND("--steps", "2")), COMMAND("denoiser", "with 2 steps"));
    expect_output(joined(check, COMMAND("--steps", "5")), COMMAND("--steps 5", "with 2 steps"));
}

/* A cut may fall inside the U-Net, and then each step is a call of its own. */
static void a_small_pool_leaves_the_rest_to_the_cpu(void **state)
{
    stand_in_start((StandIn){0});
    sinew_load_options options = {.device = SINEW_DEVICE_HEXAGON, .precision = SINEW_PRECISION_I16};
    sinew_model *model = load_model(*state, options);
    size_t whole = sinew_model_describe(model)->npu->pool_bytes;
    sinew_model_free(model);

    const size_t pools[] = {whole - 1, whole / 4 * 3};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        options.npu_pool_bytes = pools[i];
        expect_policy_parity(*state, options);
    }
}

static void expect_unusable(const Fixture *fixture, size_t steps, const char *cause)
{
    Error error = try_loading(fixture->folder.text, (sinew_load_options){.solver_steps = steps});
    require(strstr(error.message, cause), "wanted \"%s\", but got \"%s\"", cause, error.message);
}

static void what_lerobot_cannot_run_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"{'noise_scheduler_type': 'DPM'}", "noise_scheduler_type"},
        {"{'prediction_type': 'v_prediction'}", "prediction_type"},
        {"{'beta_schedule': 'quadratic'}", "beta_schedule"},
        {"{'beta_schedule': 'sigmoid'}", "only for DDPM"},
        {"{'beta_start': 0}", "beta_start"},
        {"{'beta_start': 1e-12}", "no signal or no noise"},
        {"{'num_inference_steps': 101}", "num_inference_steps"},
        {"{'clip_sample_range': -1}", "clip_sample_range"},
        {"{'horizon': 6}", "horizon"},
        {"{'n_obs_steps': 9}", "n_obs_steps"},
        {"{'n_obs_steps': 2}", "cond_encoder.1.weight has shape"},
        {"{'down_dims': []}", "down_dims"},
        {"{'n_groups': 5}", "n_groups"},
        {"{'down_dims': [45, 24]}", "multiple of 8"},
        {"{'kernel_size': 4}", "kernel_size"},
        {"{'diffusion_step_embed_dim': 9}", "diffusion_step_embed_dim"},
        {"{'vision_backbone': 'resnext50_32x4d'}", "vision_backbone"},
        {"{'use_group_norm': false}", "running_mean is missing"},
        {"{'crop_shape': [39, 35]}", "crop_shape"},
        {"{'crop_shape': [20, 35]}", "pos_grid has shape"},
        {"{'resize_shape': [40]}", "resize_shape"},
        {"{'resize_shape': [40, 40], 'crop_ratio': 0.01}", "crop_ratio"},
        {"{'input_features/observation.images.top/shape/1': 39}", "must have one shape"},
        {"{'input_features/observation.state/type': 'REWARD'}", "needs a state"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_object *original = change_config(*state, cases[i][0]);
        expect_unusable(*state, 0, cases[i][1]);
        restore_config(*state, original);
    }
    expect_unusable(*state, 101, "num_train_timesteps is 100");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(next_action_follows_select_action, "diffusion_basic"),
        FIXTURE_TEST(next_action_follows_select_action, "diffusion_group_norm"),
        FIXTURE_TEST(each_prediction_sees_the_last_and_encodes_only_its_own_frames,
                     "diffusion_basic"),
        FIXTURE_TEST(each_prediction_sees_the_last_and_encodes_only_its_own_frames,
                     "diffusion_group_norm"),
        FIXTURE_TEST(a_failed_request_leaves_the_history_alone, "diffusion_group_norm"),
        FIXTURE_TEST(frames_may_go_in_as_they_are, "diffusion_group_norm"),
        FIXTURE_TEST(every_scheduler_follows_diffusers, "diffusion_no_images"),
        FIXTURE_TEST(the_seed_gives_the_noise_that_is_not_given, "diffusion_no_images"),
        FIXTURE_TEST(the_program_takes_noise_for_each_step, "diffusion_no_images"),
        FIXTURE_TEST(a_check_follows_other_steps, "diffusion_no_images"),
        FIXTURE_TEST(a_small_pool_leaves_the_rest_to_the_cpu, "diffusion_basic"),
        FIXTURE_TEST(a_small_pool_leaves_the_rest_to_the_cpu, "diffusion_wide"),
        FIXTURE_TEST(what_lerobot_cannot_run_is_refused_by_name, "diffusion_group_norm"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
