/* `sinew info`, `sinew check` and `sinew bench`. */
#include "support/fixture_edit.h"
#include "support/program.h"

#include <string.h>

#define RECORDING "recording.safetensors"

static void info_describes_the_policy(void **state)
{
    const Fixture *fixture = *state;
    expect_output(COMMAND("info", fixture->folder.text, "--isa", "portable"),
                  COMMAND("smolvla", "wrist", "front", "top", "portable", "i16", "cpu"));
}

static void info_gives_the_names_that_the_robot_uses(void **state)
{
    const Fixture *fixture = *state;
    expect_output(COMMAND("info", fixture->folder.text), COMMAND("camera1", "camera2", "front"));
}

static void info_gives_the_order_of_the_joints(void **state)
{
    const Fixture *fixture = *state;
    expect_output(COMMAND("info", fixture->folder.text),
                  COMMAND("\njoints        pan, lift, elbow, flex, Gripper.pos\n"));

    static const char *const unfit[] = {"[\"motors\"]", "[1, 2, 3, 4, 5]", "{}", "null"};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        edit_json(fixture, "config.json", "/action_feature_names", unfit[i]);
        Outcome outcome = run_sinew(COMMAND("info", fixture->folder.text));
        assert_true(outcome.status == 0 && !strstr(outcome.output, "\njoints"));
        outcome_free(outcome);
    }
}

static void check_passes_in_both_precisions(void **state)
{
    const Fixture *fixture = *state;
    Path recording = fixture_path(fixture, RECORDING);
    Command check = COMMAND("check", fixture->folder.text, "--reference", recording.text);
    expect_output(joined(check, COMMAND("--precision", "f32")), COMMAND("normalised_actions"));
    expect_output(joined(check, COMMAND("--precision", "i16")), COMMAND("normalised_actions"));
}

static void check_needs_no_recording(void **state)
{
    const Fixture *fixture = *state;
    expect_output(COMMAND("check", fixture->folder.text), COMMAND("tower", "normalised_actions"));
}

static void expect_failed_check(const Fixture *fixture)
{
    Path recording = fixture_path(fixture, RECORDING);
    Outcome outcome =
        run_sinew(COMMAND("check", fixture->folder.text, "--reference", recording.text));
    assert_int_equal(outcome.status, EXIT_REFUSED);
    require(strstr(outcome.output, "actions"), "no table: %s", outcome.errors);
    outcome_free(outcome);
}

static void check_notices_one_changed_weight(void **state)
{
    edit_weight(*state, "model.action_out_proj.bias", 1);
    expect_failed_check(*state);
}

static void check_notices_a_changed_postprocessor(void **state)
{
    edit_json(*state, "policy_postprocessor.json", "/steps/0/config/norm_map/ACTION",
              "\"MIN_MAX\"");
    expect_failed_check(*state);
}

static void check_refuses_a_file_that_is_no_recording(void **state)
{
    const Fixture *fixture = *state;
    Path weights = fixture_path(fixture, "model.safetensors");
    expect_refusal(COMMAND("check", fixture->folder.text, "--reference", weights.text),
                   COMMAND("model.safetensors", "record"));
}

static double number(json_object *object, const char *key)
{
    return json_object_get_double(required_field(object, key));
}

static void bench_reports_ordered_timings(void **state)
{
    const Fixture *fixture = *state;
    json_object *result = expect_json(
        COMMAND("bench", fixture->folder.text, "--runs", "5", "--threads", "3", "--json"));

    assert_true(number(result, "min_ms") > 0);
    assert_true(number(result, "min_ms") <= number(result, "median_ms"));
    assert_true(number(result, "median_ms") <= number(result, "p99_ms"));
    assert_true(number(result, "load_ms") > 0);
    assert_true(number(result, "peak_memory_mb") > 0);
    assert_int_equal(number(result, "threads"), 3);
    json_object_put(result);
}

static void bench_profiles_each_operation(void **state)
{
    const Fixture *fixture = *state;
    expect_output(COMMAND("bench", fixture->folder.text, "--runs", "1", "--profile"),
                  COMMAND("GOP/s", "linear", "attention"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(info_describes_the_policy, "smolvla_basic"),
        FIXTURE_TEST(info_gives_the_names_that_the_robot_uses, "smolvla_few_expert_layers"),
        FIXTURE_TEST(info_gives_the_order_of_the_joints, "pi0_basic"),
        FIXTURE_TEST(check_passes_in_both_precisions, "act_renamed_relative"),
        FIXTURE_TEST(check_passes_in_both_precisions, "act_ensemble_no_images"),
        FIXTURE_TEST(check_passes_in_both_precisions, "smolvla_empty_cameras"),
        FIXTURE_TEST(check_needs_no_recording, "smolvla_basic"),
        FIXTURE_TEST(check_notices_one_changed_weight, "smolvla_basic"),
        FIXTURE_TEST(check_notices_a_changed_postprocessor, "smolvla_basic"),
        FIXTURE_TEST(check_refuses_a_file_that_is_no_recording, "smolvla_basic"),
        FIXTURE_TEST(bench_reports_ordered_timings, "act_ensemble_no_images"),
        FIXTURE_TEST(bench_reports_ordered_timings, "smolvla_empty_cameras"),
        FIXTURE_TEST(bench_profiles_each_operation, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
