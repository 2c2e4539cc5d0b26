/* The training range of the state and the actions, from each layout of statistics. */
#include <math.h>

#include "support/fixture_edit.h"
#include "support/fixture_policy.h"

#define INPUTS "policy_preprocessor_step_5_normalizer_processor.safetensors"
#define OUTPUTS "policy_postprocessor_step_0_unnormalizer_processor.safetensors"
#define STATE "observation.state"

static Rows statistic(Fixture *fixture, const char *file, const char *feature, const char *name)
{
    Rows rows = stored_rows(fixture, file, path_format("%s.%s", feature, name).text);
    require(rows.values, "%s has no %s of %s", file, name, feature);
    return rows;
}

static void expect_stored(Fixture *fixture, const sinew_range *range, size_t size, const char *file,
                          const char *feature, const char *low, const char *high)
{
    require(range && size > 0, "%s has no range", feature);
    assert_memory_equal(range->low, statistic(fixture, file, feature, low).values,
                        size * sizeof(float));
    assert_memory_equal(range->high, statistic(fixture, file, feature, high).values,
                        size * sizeof(float));
}

static void expect_extremes(Fixture *fixture, const char *inputs, const char *outputs)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    expect_stored(fixture, info->state_range, info->state_size, inputs, STATE, "min", "max");
    expect_stored(fixture, info->action_range, info->action_size, outputs, "action", "min", "max");
    sinew_model_free(model);
}

static void extremes_come_first_then_quantiles_then_deviations(void **state)
{
    static const char *const ends[][3] = {{"min", "q01", "q99"}, {"q99", "q10", "q90"}};
    Fixture *fixture = *state;
    expect_extremes(fixture, INPUTS, OUTPUTS);

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        rename_tensor(fixture, INPUTS, path_format(STATE ".%s", ends[i][0]).text,
                      path_format("unused.%zu", i).text);
        sinew_model *model = load_model(fixture, (sinew_load_options){0});
        const sinew_model_info *info = sinew_model_describe(model);
        expect_stored(fixture, info->state_range, info->state_size, INPUTS, STATE, ends[i][1],
                      ends[i][2]);
        sinew_model_free(model);
    }

    /* One of the wrong size is as good as absent. */
    rename_tensor(fixture, INPUTS, STATE ".q10", "unused.2");
    rename_tensor(fixture, INPUTS, "observation.images.front.q10", STATE ".q10");
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    const float *mean = statistic(fixture, INPUTS, STATE, "mean").values;
    const float *deviation = statistic(fixture, INPUTS, STATE, "std").values;
    for (size_t i = 0; i < info->state_size; i++) {
        assert_true(info->state_range->low[i] == mean[i] - 3 * deviation[i]);
        assert_true(info->state_range->high[i] == mean[i] + 3 * deviation[i]);
    }
    sinew_model_free(model);
}

static void without_statistics_there_is_none(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    assert_null(sinew_model_describe(model)->state_range);
    sinew_model_free(model);
}

static void a_relative_joint_has_no_ends(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const sinew_range *range = sinew_model_describe(model)->action_range;
    size_t gripper = 2;
    assert_true(range->low[0] == -INFINITY && range->high[0] == INFINITY);
    assert_true(range->low[gripper] == statistic(*state, OUTPUTS, "action", "min").values[gripper]);
    sinew_model_free(model);
}

static void wholly_relative_actions_have_none(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    assert_non_null(sinew_model_describe(model)->state_range);
    assert_null(sinew_model_describe(model)->action_range);
    sinew_model_free(model);
}

static void statistics_among_the_weights_serve(void **state)
{
    (void)state;
    Fixture *fixture = fixture_open_folder(SOURCE_DIR "/tests/fixtures/older_policies/smolvla_0_3");
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    expect_stored(fixture, info->action_range, info->action_size, "model.safetensors",
                  "unnormalize_outputs.buffer_action", "min", "max");
    sinew_model_free(model);
    fixture_close(fixture);
}

static void groot_n15_has_its_own_steps(void **state)
{
    expect_extremes(*state, "policy_preprocessor_step_2_groot_pack_inputs_v3.safetensors",
                    "policy_postprocessor_step_0_groot_action_unpack_unnormalize_v1.safetensors");
}

static void groot_n17_has_its_own_steps(void **state)
{
    expect_extremes(*state, "policy_preprocessor_step_2_groot_n1_7_pack_inputs_v1.safetensors",
                    "policy_postprocessor_step_0_groot_action_unpack_unnormalize_v2.safetensors");
}

/* The arm comes first, and then the gripper. */
static void nvidias_groups_give_absolute_extremes(void **state)
{
    edit_json(*state, "processor_config.json", "/processor_kwargs/use_percentiles", "true");
    edit_json(*state, "processor_config.json", "/processor_kwargs/use_relative_action", "true");
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    assert_true(info->state_range->low[0] == -0.427f && info->state_range->high[5] == 1.512f);
    assert_true(info->action_range->low[0] == -1.244f && info->action_range->high[5] == 1.538f);
    sinew_model_free(model);

    edit_json(*state, "statistics.json", "/new_embodiment/state/gripper/max", "null");
    model = load_model(*state, (sinew_load_options){0});
    info = sinew_model_describe(model);
    assert_true(info->state_range->low[0] == -0.028f && info->state_range->high[5] == 1.309f);
    sinew_model_free(model);
}

static void lerobots_groups_give_absolute_extremes(void **state)
{
    edit_json(*state, "policy_preprocessor.json", "/steps/2/config/raw_stats/state/joints/min/0",
              "-77");
    edit_json(*state, "policy_postprocessor.json", "/steps/0/config/raw_stats/action/tool/max/1",
              "88");
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    assert_true(info->state_range->low[0] == -77 && info->action_range->high[1] == 88);
    sinew_model_free(model);
}

static void the_typical_state_is_within_range(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    require(info->state_range && info->action_range, "there is no range");
    for (size_t i = 0; i < info->state_size; i++)
        assert_true(info->state_range->low[i] < info->typical_state[i] &&
                    info->typical_state[i] < info->state_range->high[i]);
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(extremes_come_first_then_quantiles_then_deviations, "smolvla_basic"),
        FIXTURE_TEST(without_statistics_there_is_none, "act_resnet50_dilated"),
        FIXTURE_TEST(a_relative_joint_has_no_ends, "act_renamed_relative"),
        cmocka_unit_test(statistics_among_the_weights_serve),
        FIXTURE_TEST(groot_n15_has_its_own_steps, "groot_n15_basic"),
        FIXTURE_TEST(groot_n17_has_its_own_steps, "groot_n17_flat"),
        FIXTURE_TEST(nvidias_groups_give_absolute_extremes, "groot_n17_nvidia"),
        FIXTURE_TEST(lerobots_groups_give_absolute_extremes, "groot_n17_grouped"),
        FIXTURE_TEST(the_typical_state_is_within_range, "groot_n15_nvidia"),
        FIXTURE_TEST(the_typical_state_is_within_range, "evo1_basic"),
        FIXTURE_TEST(the_typical_state_is_within_range, "evo1_original"),
        FIXTURE_TEST(wholly_relative_actions_have_none, "pi05_openpi"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
