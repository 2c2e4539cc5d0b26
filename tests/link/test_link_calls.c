/* What a call checks, reports and costs, and calls from several threads. */
#include <math.h>
#include <pthread.h>
#include <sys/resource.h>

#include "link/rig.h"
#include "support/allocations.h"

#include "base/sizes.h"

static const size_t GIBIBYTE = (size_t)1 << 30;

static int open_rig(void **state)
{
    static Rig rig;
    stand_in_start((StandIn){0});
    rig = rig_open((LinkSettings){0});
    *state = &rig;
    return 0;
}

static int close_rig(void **state)
{
    rig_close(*state);
    return 0;
}

static void a_list_with_a_bad_command_runs_nothing(void **state)
{
    Rig *rig = *state;
    expect_answer(rig, 1);

    Command bad[] = {copying((Place){REGION_SCRATCH, VECTOR_BYTES}, INPUT),
                     copying(WEIGHT, INPUT),
                     {.operation = DSP_OPERATION_COUNT}};
    rig_fill(rig, INPUT, 2);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        Command commands[] = {copying(KEPT, INPUT), copying(FIRST_OUTPUT, INPUT), bad[i]};
        assert_false(rig_call(rig, commands, COUNT_OF(commands)));
        assert_refusal(&rig->error, SINEW_UNSUPPORTED, "command 2");
        assert_true(rig_holds(rig, FIRST_OUTPUT, 1));
        assert_true(rig_remembers(rig, 1));
    }
}

static void expect_bad_call(Rig rig, const char *cause)
{
    Command command = copying(FIRST_OUTPUT, INPUT);
    assert_false(rig_call(&rig, &command, 1));
    assert_refusal(&rig.error, SINEW_BAD_INPUT, cause);
}

static void bad_regions_are_refused(void **state)
{
    Rig *sound = *state;
    Rig rig = *sound;
    rig.submission.regions[REGION_SCRATCH].offset += sizeof(float);
    expect_bad_call(rig, "misaligned");

    rig = *sound;
    rig.submission.regions[REGION_WORK].size += WORK_BYTES;
    expect_bad_call(rig, "outside its mapping");

    rig = *sound;
    rig.submission.regions[REGION_OUTPUTS].size += 1;
    expect_bad_call(rig, "overlap");

    rig = *sound;
    rig.submission.command_offset = BLOCK_BYTES + LIST_BYTES - sizeof(uint32_t);
    expect_bad_call(rig, "lists");

    rig = *sound;
    rig.submission.is_timed = true;
    rig.submission.cost_offset += COST_BYTES;
    expect_bad_call(rig, "lists");

    expect_answer(sound, 1);
    assert_int_equal(link_life(sound->link), 1);
}

static void an_index_past_a_table_is_bad_input(void **state)
{
    Rig *rig = *state;
    Command commands[] = {copying(KEPT, WEIGHT),
                          {.operation = DSP_GATHER,
                           .rows = 1,
                           .channels = 32,
                           .result = FIRST_OUTPUT,
                           .inputs = {WEIGHT, INPUT},
                           .gather = {TABLE_F32, 8, 32}}};
    rig_fill(rig, INPUT, 1);
    assert_false(rig_call(rig, commands, COUNT_OF(commands)));
    assert_refusal(&rig->error, SINEW_BAD_INPUT, "out of range, in the NPU's command 1");
    expect_answer(rig, 2);
}

static void an_infinity_is_reported(void **state)
{
    Rig *rig = *state;
    rig_fill(rig, INPUT, 1);
    *(float *)rig_bytes(rig, INPUT) = INFINITY;
    Command norm = {.operation = DSP_NORM,
                    .rows = ROWS,
                    .channels = CHANNELS,
                    .result = FIRST_OUTPUT,
                    .inputs = {INPUT, WEIGHT},
                    .norm = {.width = CHANNELS, .epsilon = 1e-5F}};
    assert_false(rig_call(rig, &norm, 1));
    assert_refusal(&rig->error, SINEW_NOT_FINITE, "not finite");
    expect_answer(rig, 2);
}

static void a_timed_call_gives_each_job_its_cost(void **state)
{
    Rig *rig = *state;
    rig->submission.is_timed = true;
    expect_answer(rig, 1);

    const CommandCost *costs = rig_bytes(rig, (Place){REGION_OUTPUTS, 2 * BLOCK_BYTES});
    double seconds = 0;
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(costs[i].job_size, 1);
        assert_int_equal(costs[i].packets > 0, stand_in_is_qemu());
        seconds += costs[i].nanoseconds_low * 1e-9;
    }
    assert_true(rig->receipt.compute_seconds > 0 && rig->receipt.cache_seconds > 0);
    assert_true(seconds <= rig->receipt.compute_seconds);
    assert_true(rig->receipt.submit_seconds > 0);
    assert_int_equal(rig->receipt.life, 1);
}

static void a_call_allocates_nothing(void **state)
{
    Rig *rig = *state;
    size_t before = allocation_count();
    expect_answer(rig, 1);
    assert_int_equal(allocation_count(), before);
}

static void large_pools_work_and_stay_sparse(void **state)
{
    Rig *sound = *state;
    for (size_t size = 2 * GIBIBYTE; size <= 3 * GIBIBYTE; size += GIBIBYTE) {
        Rig rig = *sound;
        Mapping *pool = rig_map(rig.link, size);
        rig.submission.regions[REGION_WEIGHTS] = (Extent){pool, 0, size};
        Place last = {REGION_WEIGHTS, (uint32_t)(size - BLOCK_BYTES)};
        rig_fill(&rig, last, 1);

        Command command = copying(FIRST_OUTPUT, last);
        require(rig_call(&rig, &command, 1), "%s", rig.error.message);
        assert_true(rig_holds(&rig, FIRST_OUTPUT, 1));

        Error error = {0};
        assert_null(link_map(rig.link, 2 * GIBIBYTE, &error));
        assert_refusal(&error, SINEW_OUT_OF_MEMORY, "cannot map");
        link_unmap(rig.link, pool);
    }

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    assert_true((size_t)usage.ru_maxrss * 1024 < GIBIBYTE);

    Error error = {0};
    assert_null(link_map(sound->link, 3 * GIBIBYTE + 1, &error));
    assert_refusal(&error, SINEW_UNSUPPORTED, "3073 MiB");
    expect_answer(sound, 2);
}

typedef struct {
    Rig rig;
    unsigned first_seed, right;
} Caller;

enum {
    ROUNDS = 40
};

static void *call_often(void *argument)
{
    Caller *caller = argument;
    for (unsigned seed = caller->first_seed; seed < caller->first_seed + ROUNDS; seed++)
        caller->right += rig_answers(&caller->rig, seed) && rig_remembers(&caller->rig, seed);
    return NULL;
}

static void threads_share_a_link_and_links_share_the_dsp(void **state)
{
    Rig *rig = *state;
    Caller callers[] = {{.rig = *rig},
                        {.rig = rig_beside(rig->link, rig->submission.regions[REGION_WEIGHTS])},
                        {.rig = rig_open((LinkSettings){0})}};
    pthread_t threads[COUNT_OF(callers)];
    for (unsigned i = 0; i < COUNT_OF(callers); i++) {
        callers[i].first_seed = i * ROUNDS;
        assert_int_equal(pthread_create(&threads[i], NULL, call_often, &callers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        assert_int_equal(callers[i].right, ROUNDS);

    rig_end_session(&callers[1].rig);
    rig_close(&callers[2].rig);
    assert_true(rig_remembers(rig, ROUNDS - 1));
    assert_int_equal(stand_in_counters().processes, 1);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RIG(a_list_with_a_bad_command_runs_nothing),
        WITH_RIG(bad_regions_are_refused),
        WITH_RIG(an_index_past_a_table_is_bad_input),
        WITH_RIG(an_infinity_is_reported),
        WITH_RIG(a_timed_call_gives_each_job_its_cost),
        WITH_RIG(a_call_allocates_nothing),
        WITH_RIG(large_pools_work_and_stay_sparse),
        WITH_RIG(threads_share_a_link_and_links_share_the_dsp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
