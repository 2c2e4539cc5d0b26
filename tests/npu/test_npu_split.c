/* Models that are larger than the pool. Each pool is one byte less than the last one used, so the
 * tests meet every cut. */
#include "support/parity_answer.h"
#include "support/parity_policy.h"
#include "support/refusal.h"
#include "support/stand_in.h"
#include "support/subject.h"

#include <stdio.h>

enum {
    CHUNK = 50
};

typedef struct {
    size_t npu_bytes, cpu_bytes;
    size_t split_stages;
    bool has_npu_tower, has_npu_decoder;
} Parts;

/* Apart from embedding tables, nothing on the NPU may follow anything on the CPU. */
static Parts read_parts(const sinew_model_info *info)
{
    Parts parts = {0};
    bool is_past_cut = false;
    for (size_t i = 0; i < info->stage_count; i++) {
        const sinew_stage_info *part = info->stages[i];
        bool is_on_npu = strcmp(part->device, "hexagon") == 0;
        bool is_table =
            strcmp(part->name, "embedding") == 0 || strcmp(part->name, "side table") == 0;
        const char *reason = is_on_npu ? "asked for" : is_table ? "table" : "does not fit";
        require(strstr(part->reason, reason) && strstr(part->reason, "MiB"), "%s", part->reason);
        assert_false(is_on_npu && (is_past_cut || is_table));

        is_past_cut |= !is_on_npu && !is_table;
        *(is_on_npu ? &parts.npu_bytes : &parts.cpu_bytes) += part->weight_bytes;
        parts.split_stages += i > 0 && strcmp(part->name, info->stages[i - 1]->name) == 0;
        parts.has_npu_tower |= is_on_npu && strcmp(part->name, "tower") == 0;
        parts.has_npu_decoder |= is_on_npu && strcmp(part->name, "decoder") == 0;
    }

    assert_int_equal(parts.npu_bytes, info->npu->weight_bytes);
    assert_int_equal(parts.npu_bytes + parts.cpu_bytes, info->weight_bytes);
    assert_in_range(parts.split_stages, 0, 1);
    return parts;
}

static void expect_parity(const Subject *subject, size_t pool_bytes)
{
    if (!subject->language) {
        expect_policy_parity(
            subject->files, ON_NPU(.precision = SINEW_PRECISION_I16, .npu_pool_bytes = pool_bytes));
        return;
    }

    char size[32];
    snprintf(size, sizeof size, "%zu", pool_bytes);
    Command model = COMMAND(subject_path(subject), "--device", "hexagon", "--npu-pool", size);
    expect_answer_parity(subject->language, model, SINEW_PRECISION_I16);
}

/* Returns the bytes that go to the NPU for a request. */
static uint64_t expect_few_calls(const Subject *subject, const sinew_model *model, Parts parts)
{
    sinew_session *session =
        create_session(model, (sinew_session_options){.prefill_chunk = chunk_for(model, CHUNK)});
    const sinew_session_info *info = sinew_session_describe(session);
    Attempt first = subject_run(subject, session);
    size_t calls = expected_calls(&first, CHUNK);
    if (first.answer && !parts.has_npu_decoder)
        calls = first.answer->view_count;
    else if (first.answer && !parts.has_npu_tower)
        calls -= first.answer->view_count;
    assert_in_range(info->npu_calls, calls, calls + most_snapshot_calls(session));
    assert_true(info->npu_operations > 0 && info->cpu_operations > 0);

    sinew_session_reset(session);
    stand_in_start((StandIn){0});
    expect_same_result(subject, session, &first);
    StandInCounters counters = stand_in_counters();
    assert_int_equal(counters.host_cleaned.weights + counters.dsp_invalidated.weights, 0);
    assert_int_equal(counters.mappings, 0);
    sinew_session_free(session);
    return counters.host_cleaned.inputs;
}

typedef struct {
    size_t npu_jobs, cpu_jobs, steps;
    bool npu_ran_in_loop;
} Loop;

static void note_job(void *context, const Timing *timing)
{
    Loop *loop = context;
    bool is_on_npu = strcmp(timing->device, "hexagon") == 0;
    *(is_on_npu ? &loop->npu_jobs : &loop->cpu_jobs) += 1;
    loop->npu_ran_in_loop |= is_on_npu && loop->steps > 0;
}

static void note_step(void *context, const sinew_tap *tap)
{
    ((Loop *)context)->steps += strcmp(tap->name, "velocity") == 0;
}

/* The pool is one byte short, and yet the whole loop must go to the CPU. */
static void the_denoising_loop_is_never_cut(void **state)
{
    sinew_model *whole = subject_load(*state, NPU_DEFAULTS);
    size_t pool_bytes = sinew_model_describe(whole)->npu->pool_bytes - 1;
    sinew_model_free(whole);

    Loop loop = {0};
    sinew_model *model = subject_load(*state, ON_NPU(.npu_pool_bytes = pool_bytes));
    subject_run_anew(*state, model,
                     (sinew_session_options){.on_tap = note_step,
                                             .diagnostics = &(Diagnostics){.on_timing = note_job},
                                             .observer_context = &loop});
    assert_true(loop.steps > 1 && loop.npu_jobs > 0 && loop.cpu_jobs > loop.steps);
    assert_false(loop.npu_ran_in_loop);
    sinew_model_free(model);
}

static void every_cut_keeps_the_tolerance(void **state)
{
    const Subject *subject = *state;
    sinew_model *model = subject_load(subject, NPU_DEFAULTS);
    size_t pool_bytes = sinew_model_describe(model)->npu->pool_bytes - 1;
    sinew_model_free(model);

    sinew_error error;
    uint64_t sent = UINT64_MAX;
    size_t cuts = 0;
    size_t cuts_inside_stages = 0;
    while ((model = subject_try_load(subject, ON_NPU(.npu_pool_bytes = pool_bytes), &error))) {
        const sinew_model_info *info = sinew_model_describe(model);
        Parts parts = read_parts(info);
        assert_in_range(info->npu->pool_bytes, parts.npu_bytes + 1, pool_bytes);
        cuts_inside_stages += parts.split_stages;

        if (cuts++ % 3 == 0 || !stand_in_is_qemu()) {
            /* It would grow if weights that have left the pool travelled with the calls. */
            uint64_t before = sent;
            sent = expect_few_calls(subject, model, parts);
            assert_true(sent <= before);
            expect_parity(subject, pool_bytes);
        }
        pool_bytes = info->npu->pool_bytes - 1;
        sinew_model_free(model);
    }

    assert_refusal(&error, SINEW_UNSUPPORTED, "is too small");
    assert_true(cuts_inside_stages >= 3);
}

/* Whatever the pool, which must still hold some weight. */
static void a_seldom_delicate_stage_stays_on_the_cpu(void **state)
{
    sinew_error error;
    sinew_model *model;
    size_t pool_bytes = 0;
    while ((model = subject_try_load(*state, ON_NPU(.npu_pool_bytes = pool_bytes), &error))) {
        const sinew_model_info *info = sinew_model_describe(model);
        assert_string_equal(info->stages[0]->name, "task");
        assert_string_equal(info->stages[0]->device, "cpu");
        assert_non_null(strstr(info->stages[0]->reason, "would magnify"));
        assert_string_equal(info->stages[1]->device, "hexagon");
        assert_true(info->stages[1]->weight_bytes > 0);

        pool_bytes = info->npu->pool_bytes - 1;
        sinew_model_free(model);
    }
    assert_true(pool_bytes > 0);
    assert_refusal(&error, SINEW_UNSUPPORTED, "is too small");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(every_cut_keeps_the_tolerance, "llama"),
        SUBJECT_TEST(every_cut_keeps_the_tolerance, "idefics3"),
        SUBJECT_TEST(every_cut_keeps_the_tolerance, "qwen35"),
        SUBJECT_TEST(every_cut_keeps_the_tolerance, "act_basic"),
        SUBJECT_TEST(every_cut_keeps_the_tolerance, "smolvla_basic"),
        SUBJECT_TEST(every_cut_keeps_the_tolerance, "smolvla_empty_cameras"),
        SUBJECT_TEST(the_denoising_loop_is_never_cut, "smolvla_basic"),
        SUBJECT_TEST(a_seldom_delicate_stage_stays_on_the_cpu, "turbovla_libero"),
    };
    stand_in_start((StandIn){0});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
