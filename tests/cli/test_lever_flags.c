/* --steps and --actions on each command, and their costs in `sinew check`. */
#include "support/fixture_edit.h"
#include "support/language_fixture.h"
#include "support/program_inputs.h"
#include "support/temporary.h"

#include <math.h>
#include <string.h>

#define RECORDING "recording.safetensors"
#define THREE_STEPS "other_steps.safetensors"

static void expect_first_lines(Command whole, Command cut, size_t lines)
{
    Outcome all = run_sinew(whole);
    Outcome first = run_sinew(cut);
    require(all.status == EXIT_SUCCESS && first.status == EXIT_SUCCESS, "%s%s", all.errors,
            first.errors);

    size_t length = 0;
    for (size_t line = 0; line < lines; line++)
        length += strcspn(all.output + length, "\n") + 1;
    all.output[length] = '\0';
    assert_string_equal(first.output, all.output);
    outcome_free(all);
    outcome_free(first);
}

static void act_prints_the_first_rows(void **state)
{
    Fixture *fixture = *state;
    Rows noise = recorded_rows(fixture, "noise");
    Command act = act_command(fixture, &fixture->observation);
    Command cut = joined(act, COMMAND("--actions", "2"));
    expect_first_lines(act, cut, 2);

    Command file = COMMAND("--noise", noise_argument(fixture, noise));
    expect_first_lines(joined(act, file), joined(cut, file), 2);

    Outcome expected = run_sinew(joined(cut, file));
    noise.rows = 2;
    file = COMMAND("--noise", noise_argument(fixture, noise));
    expect_output(joined(cut, file), COMMAND(expected.output));
    outcome_free(expected);

    Command check = joined(cut, file);
    check.words[0] = "check";
    expect_output(check, COMMAND("--actions 2"));

    expect_refusal(joined(act, file), COMMAND("[7, 11]"));
    expect_refusal(joined(joined(act, file), COMMAND("--actions", "3")), COMMAND("or [3, 11]"));
}

static void info_and_bench_take_them_as_settings(void **state)
{
    const Fixture *fixture = *state;
    const char *text = "steps = 4\nactions = 2\n";
    Path config = fixture_path(fixture, "settings");
    write_whole_file(config.text, text, strlen(text));
    expect_output(COMMAND("info", fixture->folder.text, "--config", config.text),
                  COMMAND("2 rows of 6 values; 2 to execute", "whole chunk   7 rows",
                          "4; the checkpoint has 10"));

    json_object *result =
        expect_json(COMMAND("bench", fixture->folder.text, "--config", config.text, "--runs", "1",
                            "--versus", "actions=7", "--versus", "steps=1", "--json"));
    assert_int_equal(number_at(result, "/solver_steps"), 4);
    assert_int_equal(number_at(result, "/action_rows"), 2);
    assert_int_equal(number_at(result, "/versus/solver_steps"), 1);
    assert_int_equal(number_at(result, "/versus/action_rows"), 7);
    json_object_put(result);
}

static void too_many_are_refused(void **state)
{
    const char *folder = ((Fixture *)*state)->folder.text;
    expect_refusal(COMMAND("info", folder, "--steps", "201"), COMMAND("--steps", "201", "200"));
    expect_refusal(COMMAND("info", folder, "--actions", "8"), COMMAND("--actions", "8", "7 rows"));
}

static void steps_need_a_solver(void **state)
{
    expect_refusal(COMMAND("info", ((Fixture *)*state)->folder.text, "--steps", "1"),
                   COMMAND("--steps", "act has no solver"));
}

static void a_language_model_takes_no_policy_options(void **state)
{
    const LanguageFixture *fixture = *state;
    expect_refusal(COMMAND("bench", fixture->folder.text, "--steps", "2"),
                   COMMAND("--steps", "language model"));
    expect_refusal(COMMAND("check", fixture->gguf.text, "--actions", "2"),
                   COMMAND("--actions", "language model"));
    static const char *const choices[] = {"--base", "--embodiment", "--statistics", "--rename",
                                          "--trained-with"};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        expect_refusal(COMMAND("info", fixture->folder.text, choices[i], "0.4"),
                       COMMAND(choices[i], "language model"));
}

static double cost_at(json_object *result, const char *lever, const char *measure, size_t joint)
{
    return number_at(result, path_format("/costs/%s/%s/%zu", lever, measure, joint).text);
}

/* LeRobot's own two recordings say what three steps cost. */
static void check_gives_lerobots_cost_for_each_joint(void **state)
{
    Fixture *fixture = *state;
    const size_t rows = 4;
    Rows ten = recorded_rows(fixture, "stage.actions");
    Rows three = stored_rows(fixture, THREE_STEPS, "stage.actions");
    Path recording = fixture_path(fixture, RECORDING);
    json_object *result =
        expect_json(COMMAND("check", fixture->folder.text, "--reference", recording.text, "--steps",
                            "3", "--actions", "4", "--precision", "i8", "--json"));
    assert_true(number_at(result, "/passed") == 1);
    assert_int_equal(number_at(result, "/costs/reference_steps"), 10);
    assert_non_null(strstr(text_at(result, "/recording/reference"), "lerobot"));

    for (size_t joint = 0; joint < ten.width; joint++) {
        double largest = 0;
        double squares = 0;
        for (size_t at = joint; at < rows * ten.width; at += ten.width) {
            double difference = fabs((double)three.values[at] - ten.values[at]);
            largest = fmax(largest, difference);
            squares += difference * difference;
        }

        double slack = 1e-3 * largest;
        double rounding = cost_at(result, "precision", "largest", joint);
        assert_true(fabs(cost_at(result, "steps", "largest", joint) - largest) < slack);
        assert_true(fabs(cost_at(result, "steps", "typical", joint) -
                         sqrt(squares / (double)rows)) < slack);
        assert_true(cost_at(result, "actions", "largest", joint) == 0);
        assert_true(rounding > 0);
        assert_true(fabs(cost_at(result, "all", "largest", joint) - largest) < rounding + slack);
    }
    json_object_put(result);
}

static void check_shows_costs_without_a_recording(void **state)
{
    const char *folder = ((Fixture *)*state)->folder.text;
    expect_output(COMMAND("check", folder, "--steps", "1", "--precision", "i8"),
                  COMMAND("robot's units", "sinew in f32 with 10 steps", "--steps 1",
                          "--precision i8", "in all", "typical", "i8 has no tolerance"));
}

static void check_follows_a_recordings_steps(void **state)
{
    const Fixture *fixture = *state;
    Path recording = fixture_path(fixture, THREE_STEPS);
    Command check = COMMAND("check", fixture->folder.text, "--reference", recording.text);
    expect_output(joined(check, COMMAND("--steps", "3")), COMMAND("velocity", "with 3 steps"));
    expect_refusal(check, COMMAND("recorded with 3", "--steps 3"));
}

/* With these levers the actions are far from the recording's anyway, and i8 has no tolerance. */
static void a_fault_does_not_pass_for_a_cost(void **state)
{
    const Fixture *fixture = *state;
    Path recording = fixture_path(fixture, RECORDING);
    edit_weight(fixture, "model.action_out_proj.bias", 1);
    Outcome outcome = run_sinew(COMMAND("check", fixture->folder.text, "--reference",
                                        recording.text, "--steps", "2", "--precision", "i8"));
    assert_int_equal(outcome.status, EXIT_REFUSED);
    assert_non_null(strstr(outcome.errors, "\"velocity\" is the first stage outside"));
    assert_null(strstr(outcome.output, "typical"));
    outcome_free(outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(act_prints_the_first_rows, "smolvla_basic"),
        FIXTURE_TEST(info_and_bench_take_them_as_settings, "smolvla_basic"),
        FIXTURE_TEST(too_many_are_refused, "smolvla_basic"),
        FIXTURE_TEST(steps_need_a_solver, "act_ensemble_no_images"),
        LANGUAGE_TEST(a_language_model_takes_no_policy_options, "qwen3"),
        FIXTURE_TEST(check_gives_lerobots_cost_for_each_joint, "smolvla_basic"),
        FIXTURE_TEST(check_shows_costs_without_a_recording, "smolvla_basic"),
        FIXTURE_TEST(check_follows_a_recordings_steps, "smolvla_basic"),
        FIXTURE_TEST(a_fault_does_not_pass_for_a_cost, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
