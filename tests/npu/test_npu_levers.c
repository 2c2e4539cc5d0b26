/* `solver_steps` and `action_rows` on the NPU. */
#include "support/first_rows.h"
#include "support/program.h"
#include "support/stand_in.h"
#include "support/subject.h"

static void fewer_rows_keep_their_bytes(void **state)
{
    expect_exact_first_rows(*state, ON_NPU(.precision = SINEW_PRECISION_I16));
    expect_exact_first_rows(*state, ON_NPU(.precision = SINEW_PRECISION_I8));
}

static void the_check_passes_with_both_levers(void **state)
{
    const Fixture *fixture = *state;
    Path recording = fixture_path(fixture, "other_steps.safetensors");
    expect_output(COMMAND("check", fixture->folder.text, "--device", "hexagon", "--steps", "3",
                          "--actions", "2", "--reference", recording.text),
                  COMMAND("on hexagon", "steps=3", "actions=2", "calls: 1;", "typical", "passed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(fewer_rows_keep_their_bytes, "smolvla_empty_cameras"),
        FIXTURE_TEST(fewer_rows_keep_their_bytes, "act_basic"),
        FIXTURE_TEST(fewer_rows_keep_their_bytes, "act_renamed_relative"),
        FIXTURE_TEST(the_check_passes_with_both_levers, "smolvla_basic"),
    };
    stand_in_start((StandIn){0});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
