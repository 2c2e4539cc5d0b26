/* What a request costs: its calls, mappings, cache maintenance and allocations. */
#include "support/stand_in.h"
#include "support/subject.h"

#include <string.h>

#include "support/allocations.h"

enum {
    CHUNK = 20
};

typedef struct {
    size_t jobs, npu_jobs, taps;
    double arithmetic, seconds;
    uint64_t packets;
    Hash order;
} Observed;

static void note_job(void *context, const Timing *timing)
{
    Observed *observed = context;
    observed->jobs++;
    observed->npu_jobs += strcmp(timing->device, "hexagon") == 0;
    observed->arithmetic += timing->arithmetic;
    observed->seconds += timing->seconds;
    observed->packets += timing->packets;
    hash_add(&observed->order, timing->operation, strlen(timing->operation));
}

static void note_tap(void *context, const sinew_tap *tap)
{
    Observed *observed = context;
    observed->taps++;
    hash_add(&observed->order, tap->name, strlen(tap->name));
    hash_add(&observed->order, &tap->rows, sizeof tap->rows);
}

static void a_request_is_one_call_on_one_mapping(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    const sinew_model_info *info = sinew_model_describe(model);
    assert_string_equal(info->device, "hexagon");
    for (size_t i = 0; i < info->stage_count; i++)
        assert_string_equal(info->stages[i]->device, "hexagon");

    sinew_session *session =
        create_session(model, (sinew_session_options){.prefill_chunk = chunk_for(model, CHUNK)});
    Attempt first = subject_run(*state, session);
    size_t calls = expected_calls(&first, CHUNK);
    Attempt second = subject_run(*state, session);
    calls += expected_calls(&second, CHUNK);

    const sinew_session_info *totals = sinew_session_describe(session);
    assert_in_range(totals->npu_calls, calls, calls + 2 * most_snapshot_calls(session));
    assert_int_equal(totals->cpu_operations, 0);
    assert_true(totals->npu_operations > calls && totals->npu_compute_seconds > 0);

    StandInCounters counters = stand_in_counters();
    assert_int_equal(counters.calls, totals->npu_calls);
    assert_int_equal(counters.mappings, 1);
    assert_int_equal(counters.host_cleaned.weights, info->npu->weight_bytes);
    assert_int_equal(counters.dsp_invalidated.weights, info->npu->weight_bytes);
    assert_int_equal(counters.dsp_flushed.scratch + counters.dsp_invalidated.scratch, 0);

    sinew_session_free(session);
    sinew_model_free(model);
    assert_int_equal(stand_in_counters().frees, stand_in_counters().allocations);
}

static Observed observe(const Subject *subject, sinew_device device)
{
    Observed observed = {.order = hash_begin(HASH_SHA256)};
    sinew_model *model = subject_load(subject, (sinew_load_options){.device = device});
    sinew_session *session = create_session(
        model, (sinew_session_options){.on_tap = note_tap,
                                       .diagnostics = &(Diagnostics){.on_timing = note_job},
                                       .observer_context = &observed,
                                       .prefill_chunk = chunk_for(model, CHUNK)});
    Attempt attempt = subject_run(subject, session);

    const sinew_session_info *totals = sinew_session_describe(session);
    assert_int_equal(totals->npu_calls,
                     device == SINEW_DEVICE_CPU ? 0 : expected_calls(&attempt, CHUNK));
    assert_int_equal(totals->npu_operations, observed.npu_jobs);
    assert_int_equal(totals->cpu_operations, observed.jobs - observed.npu_jobs);
    sinew_session_free(session);
    sinew_model_free(model);
    return observed;
}

static void observers_hear_what_they_would_on_the_cpu(void **state)
{
    const Subject *subject = *state;
    stand_in_start((StandIn){0});
    if (subject->asking) {
        static const int32_t answer[] = {5, 6, 7};
        subject->asking->request.forced_tokens = answer;
        subject->asking->request.forced_token_count = COUNT_OF(answer);
    }

    Observed cpu = observe(subject, SINEW_DEVICE_CPU);
    Observed npu = observe(subject, SINEW_DEVICE_HEXAGON);
    assert_true(cpu.taps > 0 && cpu.npu_jobs == 0 && npu.npu_jobs == cpu.jobs);
    assert_true(npu.arithmetic == cpu.arithmetic && npu.seconds > 0);
    assert_int_equal(npu.packets > 0, stand_in_is_qemu());
    assert_string_equal(hash_end(&npu.order).text, hash_end(&cpu.order).text);
}

static void every_flush_is_needed(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    Attempt expected = subject_run_anew(*state, model, (sinew_session_options){0});
    sinew_model_free(model);

    for (size_t i = 0; i < COUNT_OF(STAND_IN_STEPS); i++) {
        stand_in_start((StandIn){.drops = STAND_IN_STEPS[i]});
        model = subject_load(*state, NPU_DEFAULTS);
        sinew_session *session = create_session(model, (sinew_session_options){0});
        Attempt attempt = subject_attempt(*state, session);
        require(!attempts_agree(&attempt, &expected), "%s is not needed", STAND_IN_STEPS[i]);
        sinew_session_free(session);
        sinew_model_free(model);
    }
}

static bool note_allocations(void *context, double fraction)
{
    (void)fraction;
    size_t *first = context;
    *first = *first ? *first : allocation_count();
    return true;
}

/* Preparing a prompt allocates, so a language model's count starts after its first chunk. */
static size_t count_allocations(const Subject *subject, sinew_session *session)
{
    size_t first = subject->asking ? 0 : allocation_count();
    if (subject->asking) {
        sinew_request request = subject->asking->request;
        request.on_progress = note_allocations;
        request.context = &first;
        generate(session, &request);
    } else {
        predict(session, &subject->files->observation);
    }

    assert_true(first > 0);
    return allocation_count() - first;
}

static void a_request_allocates_nothing(void **state)
{
    stand_in_start((StandIn){0});
    size_t pool_bytes = 0;
    for (size_t pass = 0; pass < 3; pass++) {
        sinew_model *model = subject_load(*state, ON_NPU(.npu_pool_bytes = pool_bytes));
        sinew_session *session = create_session(
            model, (sinew_session_options){.prefill_chunk = chunk_for(model, CHUNK)});
        assert_int_equal(count_allocations(*state, session), 0);

        pool_bytes = sinew_model_describe(model)->npu->pool_bytes - 1;
        sinew_session_free(session);
        sinew_model_free(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "act_basic"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "act_ensemble_no_images"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "diffusion_basic"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "smolvla_basic"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "smolvla_empty_cameras"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "llama"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "quantised_vision"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "qwen3_vl"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "qwen35"),
        SUBJECT_TEST(a_request_is_one_call_on_one_mapping, "minicpmv4_7"),
        SUBJECT_TEST(observers_hear_what_they_would_on_the_cpu, "act_basic"),
        SUBJECT_TEST(observers_hear_what_they_would_on_the_cpu, "diffusion_no_images"),
        SUBJECT_TEST(observers_hear_what_they_would_on_the_cpu, "smolvla_basic"),
        SUBJECT_TEST(observers_hear_what_they_would_on_the_cpu, "idefics3"),
        SUBJECT_TEST(every_flush_is_needed, "smolvla_basic"),
        SUBJECT_TEST(every_flush_is_needed, "llama"),
        SUBJECT_TEST(a_request_allocates_nothing, "smolvla_basic"),
        SUBJECT_TEST(a_request_allocates_nothing, "qwen3"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
