/* Each role gets the maintenance that it needs, and no more. */
#include "link/rig.h"

#include "base/sizes.h"

enum {
    CALLS = 3
};

static void expect_maintained(Maintained found, Maintained wanted)
{
    assert_int_equal(found.weights, wanted.weights);
    assert_int_equal(found.inputs, wanted.inputs);
    assert_int_equal(found.outputs, wanted.outputs);
    assert_int_equal(found.scratch, wanted.scratch);
}

static void weights_once_and_scratch_never(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Rig rig = rig_open((LinkSettings){0});
    for (unsigned call = 1; call <= CALLS; call++)
        expect_answer(&rig, call);
    assert_true(rig_remembers(&rig, CALLS));

    StandInCounters counters = stand_in_counters();
    const Extent *regions = rig.submission.regions;
    Maintained before = {.weights = BLOCK_BYTES,
                         .inputs = (CALLS + 1) * regions[REGION_INPUTS].size};
    Maintained after = {.outputs = (CALLS + 1) * regions[REGION_OUTPUTS].size};
    assert_int_equal(counters.calls, CALLS + 1);
    assert_int_equal(counters.mappings, 2);
    expect_maintained(counters.host_cleaned, before);
    expect_maintained(counters.dsp_invalidated, before);
    expect_maintained(counters.dsp_flushed, after);
    expect_maintained(counters.host_invalidated, after);
    rig_close(&rig);
}

static void each_step_is_needed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(STAND_IN_STEPS); i++) {
        stand_in_start((StandIn){.drops = STAND_IN_STEPS[i]});
        Rig rig = rig_open((LinkSettings){0});
        require(!rig_answers(&rig, 1), "right without %s", STAND_IN_STEPS[i]);
        rig_close(&rig);
    }
}

static void a_later_call_without_a_step_gives_the_last_answer(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(STAND_IN_STEPS); i++) {
        stand_in_start((StandIn){0});
        Rig rig = rig_open((LinkSettings){0});
        expect_answer(&rig, 1);

        stand_in_start((StandIn){.drops = STAND_IN_STEPS[i]});
        bool is_of_weights = strstr(STAND_IN_STEPS[i], "weights");
        assert_int_equal(rig_answers(&rig, 2), is_of_weights);
        assert_false(failed(&rig.error));
        assert_true(rig_holds(&rig, FIRST_OUTPUT, is_of_weights ? 2 : 1));
        rig_close(&rig);
    }
}

static void flushing_everything_keeps_scratch(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Rig rig = rig_open((LinkSettings){.flushes_everything = true});
    assert_true(link_describe(rig.link).flushes_everything);
    expect_answer(&rig, 1);
    assert_true(rig_remembers(&rig, 1));
    assert_true(rig_remembers(&rig, 1));

    const Extent *regions = rig.submission.regions;
    Maintained all = {CALLS * BLOCK_BYTES, CALLS * regions[REGION_INPUTS].size,
                      CALLS * regions[REGION_OUTPUTS].size, CALLS * (BLOCK_BYTES + WORK_BYTES)};
    StandInCounters counters = stand_in_counters();
    expect_maintained(counters.host_cleaned, all);
    expect_maintained(counters.dsp_invalidated, all);
    expect_maintained(counters.dsp_flushed, all);
    expect_maintained(counters.host_invalidated, all);
    rig_close(&rig);
}

static void a_later_session_shares_the_weights_and_leaves_nothing_dirty(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Rig rig = rig_open((LinkSettings){0});
    expect_answer(&rig, 1);
    rig_end_session(&rig);
    assert_int_equal(stand_in_counters().dsp_discarded, BLOCK_BYTES + WORK_BYTES);

    rig = rig_beside(rig.link, rig.submission.regions[REGION_WEIGHTS]);
    assert_false(rig_remembers(&rig, 1));
    expect_answer(&rig, 2);
    assert_int_equal(stand_in_counters().host_cleaned.weights, BLOCK_BYTES);
    assert_int_equal(stand_in_counters().dsp_invalidated.weights, BLOCK_BYTES);
    rig_close(&rig);
}

static void scratch_never_becomes_inputs(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Rig rig = rig_open((LinkSettings){0});
    expect_answer(&rig, 1);

    Extent *regions = rig.submission.regions;
    regions[REGION_INPUTS].offset = regions[REGION_WORK].offset;
    regions[REGION_WORK].size = 0;
    assert_false(rig_answers(&rig, 2));
    assert_refusal(&rig.error, SINEW_BAD_INPUT, "was scratch");
    assert_int_equal(stand_in_counters().calls, 1);
    rig_close(&rig);
}

static void the_stand_in_can_corrupt_answers(void **state)
{
    (void)state;
    stand_in_start((StandIn){.corrupts = true});
    Rig rig = rig_open((LinkSettings){0});
    assert_false(rig_answers(&rig, 1));
    assert_false(failed(&rig.error));
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_once_and_scratch_never),
        cmocka_unit_test(each_step_is_needed),
        cmocka_unit_test(a_later_call_without_a_step_gives_the_last_answer),
        cmocka_unit_test(flushing_everything_keeps_scratch),
        cmocka_unit_test(a_later_session_shares_the_weights_and_leaves_nothing_dirty),
        cmocka_unit_test(scratch_never_becomes_inputs),
        cmocka_unit_test(the_stand_in_can_corrupt_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
