/* Which cameras a policy may go without, and how the others are refused. */
#include "support/fixture_edit.h"
#include "support/program_inputs.h"

#define ALLOW "--allow-missing-cameras"

/* `act` with the first of the recorded frames, which are in alphabetical order. */
static Command act_with(Fixture *fixture, size_t frames)
{
    fixture->observation.frame_count = frames;
    return joined(act_command(fixture, &fixture->observation), COMMAND("--json"));
}

static void act_needs_every_camera(void **state)
{
    Command one = act_with(*state, 1);
    expect_refusal(one, COMMAND("missing", "wrist", "front"));
    expect_refusal(joined(one, COMMAND(ALLOW)), COMMAND("missing", "wrist", "front"));
}

static void smolvla_goes_without_a_trained_camera_only_if_asked(void **state)
{
    Command two = act_with(*state, 2);
    expect_refusal(two, COMMAND("missing", "wrist", "front", "top", ALLOW));
    expect_output(joined(two, COMMAND(ALLOW)), COMMAND("actions"));
}

static void smolvla_needs_one_camera_at_least(void **state)
{
    Command none = joined(act_with(*state, 0), COMMAND(ALLOW));
    expect_refusal(none, COMMAND("missing", "wrist", "front", "top"));
}

static void each_empty_camera_stands_for_a_missing_one(void **state)
{
    edit_json(*state, "config.json", "/empty_cameras", "1");
    expect_output(act_with(*state, 2), COMMAND("actions"));
    expect_refusal(act_with(*state, 1), COMMAND("missing", "wrist", "top"));
}

static void an_empty_camera_cannot_stand_for_two(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, "config.json", "/empty_cameras", "1");
    fixture->frames[0].camera = "camera2";
    edit_json(fixture, "config.json", "/input_features/observation.images.camera3",
              "{\"type\": \"VISUAL\", \"shape\": [3, 8, 8]}");
    expect_refusal(act_with(fixture, 1), COMMAND("missing", "front"));
}

static void a_camera_without_statistics_is_optional(void **state)
{
    expect_output(act_with(*state, 2), COMMAND("actions"));
    expect_refusal(act_with(*state, 1), COMMAND("missing", "left", "low (optional)"));
}

static void a_camera_that_nothing_is_renamed_to_is_optional(void **state)
{
    Fixture *fixture = *state;
    expect_output(act_with(fixture, 1), COMMAND("actions"));
    fixture->frames[0].camera = "camera2";
    expect_refusal(act_with(fixture, 1), COMMAND("missing", "front"));
}

static void an_unknown_camera_is_refused_unless_renamed(void **state)
{
    Fixture *fixture = *state;
    fixture->frames[0].camera = "elbow";
    Command command = joined(act_with(fixture, 3), COMMAND(ALLOW));
    expect_refusal(command, COMMAND("elbow", "wrist", "front", "top"));
    expect_output(joined(command, COMMAND("--rename", "elbow=front")), COMMAND("actions"));
}

static void a_camera_given_twice_is_refused(void **state)
{
    Fixture *fixture = *state;
    fixture->frames[1].camera = "front";
    expect_refusal(act_with(fixture, 3), COMMAND("front", "twice"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(act_needs_every_camera, "act_basic"),
        FIXTURE_TEST(smolvla_goes_without_a_trained_camera_only_if_asked, "smolvla_basic"),
        FIXTURE_TEST(smolvla_needs_one_camera_at_least, "smolvla_basic"),
        FIXTURE_TEST(each_empty_camera_stands_for_a_missing_one, "smolvla_basic"),
        FIXTURE_TEST(an_empty_camera_cannot_stand_for_two, "smolvla_few_expert_layers"),
        FIXTURE_TEST(a_camera_without_statistics_is_optional, "smolvla_aloha"),
        FIXTURE_TEST(a_camera_that_nothing_is_renamed_to_is_optional, "smolvla_few_expert_layers"),
        FIXTURE_TEST(an_unknown_camera_is_refused_unless_renamed, "smolvla_basic"),
        FIXTURE_TEST(a_camera_given_twice_is_refused, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
