/* The skel's threads, its check of regions, and what it has in place of a run-time library. */
#include <stdatomic.h>
#include <string.h>

#include "support/fixture_test.h"

#include "base/sizes.h"
#include "skel/attachments.h"
#include "skel/crew.h"

#pragma GCC diagnostic ignored "-Wattributes"
#define memcpy skel_memcpy
#define memset skel_memset
#include "skel/freestanding.c" /* NOLINT(bugprone-suspicious-include) */
#undef memcpy
#undef memset

enum {
    LOOPS = 2000,
    MOST_TASKS = 40
};

typedef struct {
    Crew *crew;
    unsigned runs[MOST_TASKS];
    atomic_bool is_busy[MOST_DSP_THREADS];
    atomic_uint faults;
} Tally;

static void count_run(const void *context, uint32_t task, uint32_t worker)
{
    Tally *tally = *(Tally *const *)context;
    if (worker >= crew_size(tally->crew) || atomic_exchange(&tally->is_busy[worker], true)) {
        tally->faults++;
        return;
    }
    tally->runs[task]++;
    tally->is_busy[worker] = false;
}

static void run_loops(void *argument)
{
    Tally *tally = argument;
    for (uint32_t loop = 0; loop < LOOPS; loop++) {
        uint32_t count = loop % MOST_TASKS;
        memset(tally->runs, 0, sizeof tally->runs);
        crew_run(tally->crew, count, count_run, &tally);
        for (uint32_t task = 0; task < MOST_TASKS; task++)
            tally->faults += tally->runs[task] != (task < count);
    }
}

static void each_task_runs_once_on_a_free_worker(void **state)
{
    (void)state;
    static const uint32_t SIZES[] = {1, 2, 6, MOST_DSP_THREADS};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        Tally tally = {.crew = crew_create(SIZES[i])};
        assert_non_null(tally.crew);
        crew_lead(tally.crew, run_loops, &tally);
        crew_lead(tally.crew, run_loops, &tally);
        crew_free(tally.crew);
        assert_int_equal(tally.faults, 0);
    }
    assert_null(crew_create(0));
    assert_null(crew_create(MOST_DSP_THREADS + 1));
}

static void regions_stay_between_header_and_tail(void **state)
{
    (void)state;
    static uint8_t bytes[MAPPING_HEADER + 1024 + MAPPING_TAIL];
    Attachment list = {.descriptor = 7, .size = sizeof bytes, .bytes = bytes};
    assert_ptr_equal(attached_bytes(&list, (Stretch){7, MAPPING_HEADER, 1024}),
                     bytes + MAPPING_HEADER);

    static const Stretch BAD[] = {{8, MAPPING_HEADER, 4},
                                  {7, MAPPING_HEADER - VECTOR_BYTES, 4},
                                  {7, MAPPING_HEADER + 4, 4},
                                  {7, MAPPING_HEADER, 1025},
                                  {7, MAPPING_HEADER, UINT32_MAX}};
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_null(attached_bytes(&list, BAD[i]));
}

static void expect_division(int64_t a, int64_t b)
{
    assert_int_equal(__hexagon_udivdi3((uint64_t)a, (uint64_t)b), (uint64_t)a / (uint64_t)b);
    assert_int_equal(__hexagon_umoddi3((uint64_t)a, (uint64_t)b), (uint64_t)a % (uint64_t)b);
    if (a != INT64_MIN || b != -1) {
        assert_int_equal(__hexagon_divdi3(a, b), a / b);
        assert_int_equal(__hexagon_moddi3(a, b), a % b);
    }

    int32_t c = (int32_t)a;
    int32_t d = (int32_t)b;
    if (d == 0 || (c == INT32_MIN && d == -1))
        return;
    assert_int_equal(__hexagon_udivsi3((uint32_t)c, (uint32_t)d), (uint32_t)c / (uint32_t)d);
    assert_int_equal(__hexagon_umodsi3((uint32_t)c, (uint32_t)d), (uint32_t)c % (uint32_t)d);
    assert_int_equal(__hexagon_divsi3(c, d), c / d);
    assert_int_equal(__hexagon_modsi3(c, d), c % d);
}

static void division_matches_the_processor(void **state)
{
    (void)state;
    static const int64_t VALUES[] = {
        1,      -1,        2,         3,         -7,        128,        4304,
        -99991, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, UINT32_MAX, 0x123456789abcdef};
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        expect_division(0, VALUES[i]);
        for (size_t j = 0; j < COUNT_OF(VALUES); j++)
            expect_division(VALUES[i], VALUES[j]);
    }
}

static void copies_and_fills_take_any_alignment(void **state)
{
    (void)state;
    _Alignas(8) uint8_t source[48], found[48], wanted[48];
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (uint8_t)(i + 1);

    for (size_t shape = 0; shape < 8 * 8 * 32; shape++) {
        size_t to = shape % 8, from = shape / 8 % 8, size = shape / 64;
        memset(found, 0, sizeof found);
        memset(wanted, 0, sizeof wanted);
        skel_memcpy(found + to, source + from, size);
        memcpy(wanted + to, source + from, size);
        assert_memory_equal(found, wanted, sizeof found);

        skel_memset(found + from, -2, size);
        memset(wanted + from, 0xfe, size);
        assert_memory_equal(found, wanted, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_on_a_free_worker),
        cmocka_unit_test(regions_stay_between_header_and_tail),
        cmocka_unit_test(division_matches_the_processor),
        cmocka_unit_test(copies_and_fills_take_any_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
