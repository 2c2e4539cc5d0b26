/* For one precision, nothing about how the NPU does its work may change a bit of a result. */
#include "support/stand_in.h"
#include "support/subject.h"

static const sinew_session_options DEFAULTS = {0};

static void ignore_tap(void *context, const sinew_tap *tap)
{
    (void)context;
    (void)tap;
}

static void ignore_timing(void *context, const Timing *timing)
{
    (void)context;
    (void)timing;
}

static void compare_sessions(const Subject *subject, const sinew_model *model,
                             const Attempt *expected)
{
    /* The first takes over the pool's room, with whatever the last session left in it. */
    const sinew_session_options variants[] = {
        {.threads = 1},
        {.on_tap = ignore_tap,
         .diagnostics = &(Diagnostics){.on_timing = ignore_timing},
         .prefill_chunk = chunk_for(model, 7)},
        {.prefill_chunk = 1},
        {.prefill_chunk = 1000, .context_length = 777}};

    for (size_t i = 0; i < (subject->language ? COUNT_OF(variants) : 2); i++) {
        sinew_session *session = create_session(model, variants[i]);
        expect_same_result(subject, session, expected);
        if (sinew_model_describe(model)->observation_steps > 1)
            sinew_session_reset(session);
        expect_same_result(subject, session, expected);
        sinew_session_free(session);
    }

    if (subject->language)
        expect_caches_change_nothing(model, subject->asking, (Scored){.logits = expected->bytes});
}

typedef struct {
    const Subject *subject;
    sinew_precision precision;
    const Attempt *expected;
} Comparison;

static void compare_load(Comparison c, sinew_load_options options, const char *difference)
{
    options.precision = c.precision;
    sinew_model *model = subject_load(c.subject, options);
    Attempt attempt = subject_run_anew(c.subject, model, DEFAULTS);
    require(attempts_agree(&attempt, c.expected), "%s changes the result", difference);
    sinew_model_free(model);
}

static void compare_variants(const Subject *subject, sinew_precision precision)
{
    sinew_model *model = subject_load(subject, ON_NPU(.precision = precision, .npu_threads = 1));
    Attempt expected = subject_run_anew(subject, model, DEFAULTS);
    compare_sessions(subject, model, &expected);
    sinew_model_free(model);

    Comparison c = {subject, precision, &expected};
    compare_load(c, ON_NPU(.npu_threads = 2), "running on 2 threads");
    compare_load(c, ON_NPU(.npu_threads = 3), "running on 3 threads");
    compare_load(c, ON_NPU(.npu_threads = 6), "running on 6 threads");
    compare_load(c, ON_NPU(.diagnostics = &(Diagnostics){.no_fusion = true}), "fusion");
    compare_load(c, ON_NPU(.diagnostics = &(Diagnostics){.no_reordering = true}), "reordering");
    compare_load(c, ON_NPU(.npu_flush_everything = true), "flushing everything");
}

static void nothing_changes_the_default(void **state)
{
    compare_variants(*state, SINEW_PRECISION_DEFAULT);
}

static void nothing_changes_i8(void **state)
{
    compare_variants(*state, SINEW_PRECISION_I8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(nothing_changes_the_default, "act_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "smolvla_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "smolvla_empty_cameras"),
        SUBJECT_TEST(nothing_changes_the_default, "evo1_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "bitvla_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "turbovla_libero"),
        SUBJECT_TEST(nothing_changes_the_default, "evo1_original"),
        SUBJECT_TEST(nothing_changes_the_default, "qwen3"),
        SUBJECT_TEST(nothing_changes_the_default, "idefics3"),
        SUBJECT_TEST(nothing_changes_the_default, "quantised_blocks"),
        SUBJECT_TEST(nothing_changes_i8, "smolvla_basic"),
        SUBJECT_TEST(nothing_changes_i8, "qwen2"),
    };
    const struct CMUnitTest larger_tests[] = {
        SUBJECT_TEST(nothing_changes_the_default, "act_wide"),
        SUBJECT_TEST(nothing_changes_the_default, "smolvla_wide"),
        SUBJECT_TEST(nothing_changes_the_default, "groot_n16_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "octo_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "openvla_oft_basic"),
        SUBJECT_TEST(nothing_changes_the_default, "vla_adapter_pro"),
        SUBJECT_TEST(nothing_changes_the_default, "wide"),
        SUBJECT_TEST(nothing_changes_the_default, "quantised_k"),
        SUBJECT_TEST(nothing_changes_the_default, "quantised_vision"),
        SUBJECT_TEST(nothing_changes_the_default, "qwen3_vl"),
        SUBJECT_TEST(nothing_changes_the_default, "qwen35"),
        SUBJECT_TEST(nothing_changes_the_default, "minicpmv4_7"),
    };

    stand_in_start((StandIn){0});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures + (stand_in_is_qemu() ? 0 : cmocka_run_group_tests(larger_tests, NULL, NULL));
}
