/* The warning of `sinew act` about a state that is unlike the training data. */
#include "support/program_inputs.h"

#include <string.h>

#include "../../apps/server/state_range.h"
#include "support/fixture_policy.h"

enum {
    JOINTS = 6,
    MOST_JOINTS = 32
};

static const char POLICY[] = SOURCE_DIR "/examples/tabletop/policy";

/* Five joints and a gripper. */
static const sinew_range IN_DEGREES = {(const float[]){-100, -100, -90, -60, -160, 0},
                                       (const float[]){100, 90, 100, 100, 160, 100}};
static const sinew_range IN_RADIANS = {(const float[]){-1.7f, -1.7f, 0.5f, 1, -2.8f, 0},
                                       (const float[]){1.7f, 1.6f, 1.7f, 2, 2.8f, 1}};

static void units_are_guessed_only_where_they_explain_the_state(void **state)
{
    static const struct {
        const sinew_range *range;
        float state[JOINTS];
        const char *guess;
    } cases[] = {{&IN_RADIANS, {20, -45, 60, 80, 3, 0.5f}, "like degrees"},
                 {&IN_RADIANS, {20, -45, 60, 80, 3, 100}, "like degrees"},
                 {&IN_RADIANS, {50, 0.1f, 1, 1.5f, 0, 0.5f}, "Check"},
                 {&IN_RADIANS, {2048, 1900, 2100, 3000, 1024, 2000}, "Check"},
                 {&IN_DEGREES, {0.3f, -1.2f, 1.5f, 0.7f, -2.5f, 40}, "like radians"},
                 {&IN_DEGREES, {400, -30, 1, 0.5f, 20, 40}, "Check"}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *guess = guess_units(cases[i].range, cases[i].state, JOINTS);
        require(strstr(guess, cases[i].guess), "case %zu: %s", i, guess);
    }
}

static void a_state_is_tiny_only_if_nearly_all_of_it_is(void **state)
{
    (void)state;
    const float radians[] = {0.3f, -1.2f, 1.5f, 0.7f, -2.5f, 0};
    assert_true(is_suspiciously_tiny(&IN_DEGREES, radians, JOINTS));
    assert_false(is_suspiciously_tiny(&IN_RADIANS, radians, JOINTS));
    assert_false(is_suspiciously_tiny(&IN_DEGREES, (float[JOINTS]){0}, JOINTS));
    assert_false(is_suspiciously_tiny(&IN_DEGREES, (float[JOINTS]){0.5f}, JOINTS));
    assert_false(is_suspiciously_tiny(&IN_DEGREES, (float[]){1, -1, 45, 30, 0.2f, 0}, JOINTS));

    const sinew_range steps = {(const float[]){0, 0}, (const float[]){4096, 4096}};
    assert_false(is_suspiciously_tiny(&steps, (float[]){1, 2}, 2));
}

static void a_point_or_an_unknown_range_has_no_spread(void **state)
{
    (void)state;
    const sinew_range range = {(const float[]){1, -INFINITY, 1}, (const float[]){1, INFINITY, 2}};
    assert_false(has_spread(&range, 0) || has_spread(&range, 1));
    assert_true(has_spread(&range, 2));
}

/* With no mentions, it requires silence about the state. */
static void expect_warning(Command act, Command mentions)
{
    Outcome outcome = run_sinew(act);
    require(outcome.status == EXIT_SUCCESS && outcome.output[0], "%s", outcome.errors);
    require(mentions.words[0] || !strstr(outcome.errors, "state"), "%s", outcome.errors);
    for (const char **word = mentions.words; *word; word++)
        require(strstr(outcome.errors, *word), "'%s' is missing from: %s", *word, outcome.errors);
    outcome_free(outcome);
}

/* Every value is in the middle of its range, but the second is so many widths past its end. */
static Command act_beyond_the_range(Fixture *fixture, float widths)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    const sinew_range *range = info->state_range;
    float state[MOST_JOINTS] = {0};
    for (size_t i = 0; i < info->state_size; i++)
        state[i] = (range->low[i] + range->high[i]) / 2;
    state[1] = range->high[1] + widths * (range->high[1] - range->low[1]);
    sinew_model_free(model);

    sinew_observation observation = fixture->observation;
    observation.state = state;
    return act_command(fixture, &observation);
}

static void only_a_far_value_gets_a_warning(void **state)
{
    expect_warning(act_beyond_the_range(*state, 0.2f), COMMAND(NULL));
    expect_warning(act_beyond_the_range(*state, 0.3f),
                   COMMAND("far outside the training range in 1 of", "state[1] is ", "range is"));
}

static void a_joint_is_named_by_its_group(void **state)
{
    expect_warning(act_beyond_the_range(*state, 3), COMMAND("state[1] (joints[1]) is ", "Check"));
}

/* The demo's first two values span about as much as a joint's degrees. */
static void a_tiny_state_gets_a_warning(void **state)
{
    Fixture *fixture = *state;
    sinew_frame frame = fixture->frames[0];
    frame.camera = "top";
    Command act = COMMAND("act", POLICY, "--task", "go", "--image", image_argument(fixture, &frame),
                          "--state");
    expect_warning(joined(act, COMMAND("30,40,0,0")), COMMAND(NULL));
    expect_warning(joined(act, COMMAND("0.5,0.75,0,0")),
                   COMMAND("tiny", "radians", "state[1] is 0.75, and its range is"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_are_guessed_only_where_they_explain_the_state),
        cmocka_unit_test(a_state_is_tiny_only_if_nearly_all_of_it_is),
        cmocka_unit_test(a_point_or_an_unknown_range_has_no_spread),
        FIXTURE_TEST(only_a_far_value_gets_a_warning, "smolvla_basic"),
        FIXTURE_TEST(a_joint_is_named_by_its_group, "groot_n17_grouped"),
        FIXTURE_TEST(a_tiny_state_gets_a_warning, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
