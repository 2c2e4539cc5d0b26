/* The choice of a device through the public API, and what loading refuses. */
#include "support/refusal.h"
#include "support/stand_in.h"
#include "support/subject.h"

#include <math.h>

#include "support/fixture_edit.h"

static void expect_load_refused(const Subject *subject, sinew_load_options options,
                                sinew_status status, const char *cause)
{
    sinew_error error;
    assert_null(subject_try_load(subject, options, &error));
    assert_refusal(&error, status, cause);
}

static void expect_cpu(const Subject *subject, sinew_load_options options, const char *reason)
{
    sinew_model *model = subject_load(subject, options);
    const sinew_model_info *info = sinew_model_describe(model);
    assert_string_equal(info->device, "cpu");
    assert_null(info->npu);
    for (size_t i = 0; i < info->stage_count; i++)
        require(strstr(info->stages[i]->reason, reason), "%s", info->stages[i]->reason);

    StandInCounters counters = stand_in_counters();
    assert_int_equal(counters.frees, counters.allocations);
    Attempt attempt = subject_run_anew(subject, model, (sinew_session_options){0});
    assert_int_equal(stand_in_counters().calls, counters.calls);
    sinew_model_free(model);

    options.device = SINEW_DEVICE_CPU;
    model = subject_load(subject, options);
    Attempt expected = subject_run_anew(subject, model, (sinew_session_options){0});
    assert_true(attempts_agree(&attempt, &expected));
    sinew_model_free(model);
}

static void the_cpu_says_why_it_was_chosen(void **state)
{
    stand_in_start((StandIn){0});
    expect_cpu(*state, (sinew_load_options){.device = SINEW_DEVICE_CPU}, "asked for");
    expect_cpu(*state, (sinew_load_options){.precision = SINEW_PRECISION_F32}, "f32");
    assert_int_equal(stand_in_counters().opens, 0);

    stand_in_start((StandIn){.corrupts = true});
    expect_cpu(*state, (sinew_load_options){0}, "self-test was wrong");
    stand_in_start((StandIn){.dies_at = 2});
    expect_cpu(*state, (sinew_load_options){0}, "self-test failed");

    stand_in_start((StandIn){.lacks = "device"});
    sinew_error absence;
    assert_null(subject_try_load(*state, NPU_DEFAULTS, &absence));
    assert_refusal(&absence, SINEW_UNSUPPORTED, "NPU");
    expect_cpu(*state, (sinew_load_options){0}, absence.message);
}

static void auto_notices_every_missing_flush(void **state)
{
    for (size_t i = 0; i < COUNT_OF(STAND_IN_STEPS); i++) {
        stand_in_start((StandIn){.drops = STAND_IN_STEPS[i]});
        sinew_model *model = subject_load(*state, (sinew_load_options){0});
        const char *reason = sinew_model_describe(model)->stages[0]->reason;
        require(strstr(reason, "self-test was wrong") || strstr(reason, "self-test failed"),
                "without %s: %s", STAND_IN_STEPS[i], reason);
        sinew_model_free(model);
    }
}

static void wrong_options_are_refused(void **state)
{
    stand_in_start((StandIn){0});
    expect_load_refused(*state, (sinew_load_options){.device = 3}, SINEW_UNSUPPORTED, "device 3");
    expect_load_refused(*state, ON_NPU(.precision = SINEW_PRECISION_F32), SINEW_UNSUPPORTED, "f32");
    expect_load_refused(*state, ON_NPU(.npu_threads = 17), SINEW_BAD_INPUT, "17 NPU threads");
    expect_load_refused(*state, ON_NPU(.npu_threads = 7), SINEW_BAD_INPUT, "at most 6");
    expect_load_refused(*state, (sinew_load_options){.npu_threads = 7}, SINEW_BAD_INPUT,
                        "at most 6");
    expect_load_refused(*state, ON_NPU(.npu_pool_bytes = SIZE_MAX), SINEW_BAD_INPUT, "3 GiB");
    expect_load_refused(*state, ON_NPU(.npu_pool_bytes = 1), SINEW_UNSUPPORTED, "too small");
    expect_load_refused(*state, ON_NPU(.npu_timeout_seconds = -1), SINEW_BAD_INPUT, "timeout");
    expect_load_refused(*state, ON_NPU(.npu_timeout_seconds = NAN), SINEW_BAD_INPUT, "timeout");
}

static void weights_must_be_finite(void **state)
{
    static const char *const tensors[] = {"model.layers.0.self_attn.v_proj.weight",
                                          "model.layers.0.input_layernorm.weight",
                                          "model.embed_tokens.weight"};
    const Subject *subject = *state;
    stand_in_start((StandIn){0});
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        edit_weight(subject->files, tensors[i], i % 2 ? INFINITY : NAN);
        expect_load_refused(subject, NPU_DEFAULTS, SINEW_NOT_FINITE, "NaN");
        edit_weight(subject->files, tensors[i], 0);
    }
    assert_int_equal(stand_in_counters().frees, stand_in_counters().allocations);
}

typedef struct {
    double fraction, cancels_at;
    bool has_fallen;
} Progress;

static bool follow(void *context, double fraction)
{
    Progress *progress = context;
    progress->has_fallen |= fraction <= progress->fraction;
    progress->fraction = fraction;
    return fraction < progress->cancels_at;
}

static void progress_rises_and_can_cancel(void **state)
{
    stand_in_start((StandIn){0});
    Progress progress = {.cancels_at = 2};
    sinew_load_options options = ON_NPU(.progress = follow, .progress_context = &progress);
    sinew_model_free(subject_load(*state, options));
    assert_true(progress.fraction == 1 && !progress.has_fallen);

    progress = (Progress){.cancels_at = 0.5};
    expect_load_refused(*state, options, SINEW_CANCELLED, "cancelled");
    assert_true(progress.fraction < 1);
    assert_int_equal(stand_in_counters().frees, stand_in_counters().allocations);
}

static void the_default_context_is_short(void **state)
{
    const Subject *subject = *state;
    stand_in_start((StandIn){0});
    edit_json(subject->files, "config.json", "/max_position_embeddings", "8192");
    sinew_model *model = subject_load(subject, NPU_DEFAULTS);

    sinew_session *usual = create_session(model, (sinew_session_options){0});
    sinew_session *longer = create_session(model, (sinew_session_options){.context_length = 8192});
    assert_int_equal(sinew_session_describe(usual)->context_length, 4096);
    assert_int_equal(sinew_session_describe(longer)->context_length, 8192);

    Attempt expected = subject_run(subject, usual);
    expect_same_result(subject, longer, &expected);
    sinew_session_free(usual);
    sinew_session_free(longer);
    sinew_model_free(model);
}

static size_t npu_weight_bytes(const Subject *subject, sinew_session_options planned,
                               size_t pool_bytes)
{
    planned.size = sizeof planned;
    stand_in_start((StandIn){0});
    sinew_model *model =
        subject_load(subject, ON_NPU(.npu_session = &planned, .npu_pool_bytes = pool_bytes));
    sinew_npu_info npu = *sinew_model_describe(model)->npu;
    subject_run_anew(subject, model, planned);
    sinew_model_free(model);

    assert_int_equal(stand_in_counters().allocations, 1);
    assert_true(npu.pool_bytes <= pool_bytes);
    return npu.weight_bytes;
}

static void the_pool_is_planned_for_the_session(void **state)
{
    const Subject *subject = *state;
    stand_in_start((StandIn){0});
    edit_json(subject->files, "config.json", "/max_position_embeddings", "1000000");
    sinew_session_options longer = {.size = sizeof longer, .context_length = 16384};
    sinew_model *model = subject_load(subject, ON_NPU(.npu_session = &longer));
    sinew_npu_info whole = *sinew_model_describe(model)->npu;
    sinew_model_free(model);

    size_t tight = whole.pool_bytes - whole.weight_bytes;
    assert_true(npu_weight_bytes(subject, longer, tight) < whole.weight_bytes);
    assert_int_equal(
        npu_weight_bytes(subject, (sinew_session_options){.context_length = 999}, tight),
        whole.weight_bytes);

    longer.context_length = 600000;
    expect_load_refused(subject, ON_NPU(.npu_session = &longer), SINEW_UNSUPPORTED,
                        "at most 524288");
}

static void a_session_past_32_bits_is_refused(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    sinew_session_options options = {
        .size = sizeof options, .max_frame_width = 65536, .max_frame_height = 65536};
    sinew_error error;
    sinew_session *session;
    sinew_session_create(model, &options, &session, &error);
    assert_refusal(&error, SINEW_OUT_OF_MEMORY, "can address");
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(the_cpu_says_why_it_was_chosen, "smolvla_basic"),
        SUBJECT_TEST(auto_notices_every_missing_flush, "llama"),
        SUBJECT_TEST(wrong_options_are_refused, "llama"),
        SUBJECT_TEST(weights_must_be_finite, "llama_biases"),
        SUBJECT_TEST(progress_rises_and_can_cancel, "smolvla_basic"),
        SUBJECT_TEST(the_default_context_is_short, "llama"),
        SUBJECT_TEST(the_pool_is_planned_for_the_session, "llama"),
        SUBJECT_TEST(a_session_past_32_bits_is_refused, "act_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
