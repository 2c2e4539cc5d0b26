/* `sinew info --fps`, at rates so extreme that no machine's speed matters. */
#include "support/program.h"

#include <string.h>

#include "base/processors.h"
#include "support/language_fixture.h"
#include "support/stand_in.h"

static const char POLICY[] = SOURCE_DIR "/examples/tabletop/policy";

#define TOO_FAST "--fps", "1e9"

static Command info_of(const char *model, Command options)
{
    return joined(COMMAND("info", model, "--threads", "1"), options);
}

/* Requires these single levers, after the threads that a second processor would offer. */
static json_object *expect_levers(Command command, const char *expected)
{
    json_object *result = expect_json(joined(command, COMMAND(TOO_FAST, "--json")));
    json_object *levers = required_field(required_field(result, "pace"), "levers");
    size_t count = json_object_array_length(levers);
    Listing names = {0};
    bool has_threads = false;
    for (size_t i = 0; i < count; i++) {
        json_object *lever = json_object_array_get_idx(levers, i);
        const char *name = text_at(lever, "/names/0");
        assert_int_equal(number_at(lever, "/keeps_up"), i + 1 == count);
        assert_int_equal(number_at(lever, "/advised"), i + 1 == count);
        if (json_object_array_length(required_field(lever, "names")) > 1)
            continue;

        bool is_harmless = strstr("threads isa actions fps", name);
        assert_int_equal(number_at(lever, "/changes_results"), !is_harmless);
        if (strcmp(name, "threads") == 0)
            has_threads = true;
        else
            listing_add(&names, "%s", name);
    }

    assert_string_equal(names.text, expected);
    assert_int_equal(has_threads, usable_processors("") > 1);
    assert_int_equal(number_at(result, "/pace/keeps_up"), false);
    return result;
}

static void a_slow_robot_is_kept_up_with(void **state)
{
    (void)state;
    stand_in_remove();
    Command info = info_of(POLICY, COMMAND("--fps", "0.001"));
    expect_output(info, COMMAND("architecture", "keeps up with 0.001 Hz", "chunk of 4 rows"));

    json_object *result = expect_json(joined(info, COMMAND("--json")));
    json_object *pace = required_field(result, "pace");
    assert_true(number_at(pace, "/keeps_up") == 1 && number_at(pace, "/latency_ticks") == 1);
    assert_true(number_at(pace, "/budget_ticks") == 2 && number_at(pace, "/budget_ms") == 2e6);
    assert_true(number_at(pace, "/slowest_ms") >= number_at(pace, "/latency_ms"));
    assert_int_equal(json_object_array_length(required_field(pace, "levers")), 0);
    json_object_put(result);
}

static void a_verdict_names_its_levers(void **state)
{
    (void)state;
    stand_in_remove();
    expect_output(info_of(POLICY, COMMAND(TOO_FAST)),
                  COMMAND("too slow for 1000000000 Hz", "--precision i8", "--steps 1",
                          "keeps up: a rate of", "`sinew check`", "Fewer --actions"));
}

static void the_users_own_settings_decide_the_levers(void **state)
{
    (void)state;
    stand_in_remove();
    Command frugal = COMMAND("--steps", "1", "--precision", "i8", "--device", "cpu");
    json_object_put(expect_levers(info_of(POLICY, frugal), "fps"));
    Command lavish = COMMAND("--actions", "2", "--precision", "f32", "--isa", "portable");
    json_object_put(
        expect_levers(info_of(POLICY, lavish), "isa, actions, precision, precision, steps, fps"));
}

static void an_npu_is_offered_unless_it_was_wrong(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Command on_cpu = info_of(POLICY, COMMAND("--steps", "1", "--device", "cpu"));
    json_object_put(expect_levers(on_cpu, "device, precision, fps"));
    expect_output(joined(on_cpu, COMMAND(TOO_FAST)),
                  COMMAND("hexagon (a stand-in cannot be timed)"));
    expect_output(joined(on_cpu, COMMAND("--device", "hexagon", "--fps", "0.001")),
                  COMMAND("say nothing of a real chip"));

    stand_in_start((StandIn){.corrupts = true});
    json_object_put(expect_levers(info_of(POLICY, COMMAND("--steps", "1")), "precision, fps"));
    stand_in_remove();
}

static json_object *expect_fixtures_levers(void **state, const char *expected)
{
    const Fixture *fixture = *state;
    return expect_levers(info_of(fixture->folder.text, COMMAND("--precision", "i8")), expected);
}

static void smaller_frames_help_where_none_is_resized(void **state)
{
    json_object_put(expect_fixtures_levers(state, "frames, fps"));
}

static void a_camera_can_go_where_not_all_are_needed(void **state)
{
    json_object_put(expect_fixtures_levers(state, "steps, cameras, fps"));
}

static void a_history_is_timed_tick_by_tick(void **state)
{
    json_object *result = expect_fixtures_levers(state, "steps, fps");
    assert_true(number_at(result, "/observation_steps") > 1);
    json_object_put(result);
}

static void a_lever_that_the_policy_refuses_is_left_out(void **state)
{
    const Fixture *fixture = *state;
    Outcome outcome = run_sinew(info_of(fixture->folder.text, COMMAND(TOO_FAST)));
    assert_true(strstr(outcome.output, "--precision i8") && !strstr(outcome.output, "--steps"));
    assert_null(strstr(outcome.errors, "warning"));
    outcome_free(outcome);
}

static void an_ensemble_has_one_tick(void **state)
{
    json_object *result = expect_fixtures_levers(state, "ensemble, fps");
    assert_int_equal(number_at(result, "/pace/budget_ticks"), 1);
    json_object_put(result);
}

static void a_language_model_has_no_rate(void **state)
{
    (void)state;
    expect_refusal(info_of(LANGUAGE_CASES "/quantised_blocks/model.gguf", COMMAND("--fps", "30")),
                   COMMAND("--fps", "language model"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_robot_is_kept_up_with),
        cmocka_unit_test(a_verdict_names_its_levers),
        cmocka_unit_test(the_users_own_settings_decide_the_levers),
        cmocka_unit_test(an_npu_is_offered_unless_it_was_wrong),
        FIXTURE_TEST(smaller_frames_help_where_none_is_resized, "act_basic"),
        FIXTURE_TEST(a_camera_can_go_where_not_all_are_needed, "smolvla_basic"),
        FIXTURE_TEST(a_history_is_timed_tick_by_tick, "diffusion_basic"),
        FIXTURE_TEST(a_lever_that_the_policy_refuses_is_left_out, "octo_basic"),
        FIXTURE_TEST(an_ensemble_has_one_tick, "act_ensemble_no_images"),
        cmocka_unit_test(a_language_model_has_no_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
