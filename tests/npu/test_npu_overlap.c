/* Real-time chunking on the NPU. */
#include "support/overlaps.h"
#include "support/stand_in.h"
#include "support/subject.h"

static void matches_lerobot(void **state)
{
    expect_overlap_parity(*state, NPU_DEFAULTS);
}

static void takes_one_call_and_leaves_nothing_behind(void **state)
{
    const Overlaps *overlaps = *state;
    Runner runner = open_overlap_runner(overlaps, NPU_DEFAULTS);
    Chunk unguided = predict_after(overlaps->fixture, runner.session, NULL);
    uint64_t calls = sinew_session_describe(runner.session)->npu_calls;

    predict_after(overlaps->fixture, runner.session, &overlaps->trials[0].overlap);
    assert_int_equal(sinew_session_describe(runner.session)->npu_calls, calls + 1);
    assert_true(same_bytes(predict_after(overlaps->fixture, runner.session, NULL), unguided));
    runner_close(runner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OVERLAP_TEST(matches_lerobot, "smolvla_basic"),
        OVERLAP_TEST(matches_lerobot, "pi0_basic"),
        OVERLAP_TEST(matches_lerobot, "pi05_openpi"),
        OVERLAP_TEST(matches_lerobot, "evo1_basic"),
        OVERLAP_TEST(matches_lerobot, "groot_n17_flat"),
        OVERLAP_TEST(takes_one_call_and_leaves_nothing_behind, "smolvla_few_expert_layers"),
        OVERLAP_TEST(takes_one_call_and_leaves_nothing_behind, "groot_n17_flat"),
    };
    stand_in_start((StandIn){0});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
