/* Creates and frees sessions. */
#include "api/session.h"

#include <stdlib.h>

#include "api/boundary.h"
#include "api/fit.h"
#include "api/language/generator.h"
#include "runtime/state.h"

PolicyLimits policy_limits(const sinew_model *model, const sinew_session_options *options)
{
    Grid declared = {0, 0};
    for (size_t camera = 0; camera < model->features.camera_count; camera++) {
        declared.height = larger(declared.height, model->features.cameras[camera].frame.height);
        declared.width = larger(declared.width, model->features.cameras[camera].frame.width);
    }

    size_t tokens = model->processors.tokenizer.encoding.max_tokens;
    tokens = tokens ? tokens : model->traits.max_tokens;
    return (PolicyLimits){
        .frame = {options->max_frame_height ? options->max_frame_height : declared.height,
                  options->max_frame_width ? options->max_frame_width : declared.width},
        .tokens = tokens ? tokens : MAX_UNTRUNCATED_TOKENS};
}

/* Against what the model was made for. */
static bool check_sizes(const sinew_model *model, const sinew_session_options *options,
                        Error *error)
{
    size_t most = model->language ? model->language->info.context_length : SIZE_MAX;
    if (options->context_length > most)
        return fail(error, SINEW_BAD_INPUT,
                    "a context of %zu tokens was asked for, but the model was made for %zu",
                    options->context_length, most);
    if (!model->language && (options->context_length || options->prefill_chunk))
        return fail(error, SINEW_BAD_INPUT, "%s is for language models, but this is a policy",
                    options->context_length ? "--context (context_length)"
                                            : "--prefill-chunk (prefill_chunk)");
    if (!model->language &&
        larger(options->max_frame_width, options->max_frame_height) > MAX_FRAME_SIDE)
        return fail(error, SINEW_BAD_INPUT, "a frame's side may be at most %d", MAX_FRAME_SIDE);
    return true;
}

SlotLimits session_limits(const sinew_model *model, const sinew_session_options *options,
                          bool uses_npu)
{
    SlotLimits limits = {0};
    if (model->language)
        generator_limit(&model->language->network, options, uses_npu, &limits);
    else
        model->architecture->limit(model->policy, policy_limits(model, options), &limits);
    return limits;
}

bool planned_npu_limits(const sinew_model *model, const sinew_session_options *given,
                        SlotLimits *limits, Error *error)
{
    sinew_session_options options;
    *limits = (SlotLimits){0};
    if (!adopt_struct(&options, sizeof options, given, "sinew_session_options", error) ||
        !check_sizes(model, &options, error))
        return false;

    *limits = session_limits(model, &options, true);
    return true;
}

static bool allocate_inputs(sinew_session *session, Error *error)
{
    const sinew_model *model = session->model;
    const Features *features = &model->features;
    Region *region = &session->region;
    const sinew_model_info *info = &model->info;
    size_t noise_size = larger(info->noise_steps, 1) * info->noise_rows * info->noise_width;
    size_t chunk_floats = features->needed_rows * features->action_size;

    session->state = region_allocate(region, features->state_size, sizeof(float), error);
    session->environment =
        region_allocate(region, features->environment_size, sizeof(float), error);
    session->noise = region_allocate(region, noise_size, sizeof(float), error);
    session->chunk = region_allocate(region, chunk_floats, sizeof(float), error);
    session->normalised = region_allocate(region, chunk_floats, sizeof(float), error);
    session->info.normalised_actions = session->normalised;
    if (info->takes_overlap)
        session->earlier = region_allocate(region, features->chunk_size * features->action_size,
                                           sizeof(float), error);

    if (model->tokenizer) {
        size_t newline_and_end = 2;
        size_t capacity = MAX_TASK_BYTES + model->traits.prompt_bytes + newline_and_end;
        session->prompt =
            (Prompt){.text = region_allocate(region, capacity, 1, error), .capacity = capacity};
        session->tokenizer_scratch = tokenizer_scratch_create(model->tokenizer, capacity, error);
    }
    if (model->architecture->encode_task)
        session->task = (KnownTask){
            .encoded = region_allocate(region, 1, model->traits.task_bytes, error),
            .tokens = region_allocate(region, session->limits.tokens, sizeof(int32_t), error),
            .text = region_allocate(region, MAX_TASK_BYTES + 1, 1, error)};
    if (model->architecture->remember)
        history_create(&session->history, features->observation_steps, model->traits.moment_bytes,
                       region, error);
    return !failed(error) && queue_create(&session->queue, features->needed_rows,
                                          features->action_size, region, error);
}

static bool prepare_policy(sinew_session *session, const sinew_session_options *options,
                           Error *error)
{
    const sinew_model *model = session->model;
    session->limits = policy_limits(model, options);
    session->allows_missing_cameras = options->allow_missing_cameras;
    model->architecture->limit(model->policy, session->limits, &session->runner.limits);
    return allocate_inputs(session, error);
}

static bool start_session(sinew_session *session, const sinew_session_options *options,
                          Error *error)
{
    Runner *runner = &session->runner;
    if (!check_sizes(session->model, options, error))
        return false;

    if (session->model->language)
        session->generator = generator_create(session->model, options, runner, error);
    else
        prepare_policy(session, options, error);
    if (failed(error))
        return false;

    Diagnostics diagnostics = diagnostics_or_none(options->diagnostics);
    runner->program = &session->model->program;
    runner->observer = (Observer){.on_tap = options->on_tap,
                                  .on_timing = diagnostics.on_timing,
                                  .on_rounding = diagnostics.on_rounding,
                                  .context = options->observer_context};
    runner->totals = &session->info;
    runner->workspace.thread_everything = diagnostics.thread_everything;
    runner->workspace.pool = pool_create(options->threads, error);
    if (failed(error) || !runner_reserve(runner, error))
        return false;

    session->info.threads = pool_threads(runner->workspace.pool);
    session->info.arena_bytes = runner_arena_bytes(runner) + history_bytes(&session->history);
    session->info.context_length = runner->limits.cache_rows;
    session->info.token_bytes = runner_cache_row_bytes(runner);
    session->info.snapshot_bytes = runner_state_bytes(runner);
    session->info.snapshot_count = session->info.snapshot_bytes > 0 ? MAX_SNAPSHOTS : 0;
    return true;
}

sinew_status sinew_session_create(const sinew_model *model, const sinew_session_options *options,
                                  sinew_session **session, sinew_error *error)
{
    Error outcome = {0};
    if (session)
        *session = NULL;
    if (!model || !session) {
        error_set(&outcome, SINEW_BAD_INPUT,
                  "sinew_session_create needs a model and a session to set");
        return report(&outcome, error);
    }

    sinew_session_options own;
    sinew_session *created = NULL;
    if (adopt_struct(&own, sizeof own, options, "sinew_session_options", &outcome))
        created = allocate(1, sizeof *created, &outcome);
    if (created)
        created->model = model;

    if (created && start_session(created, &own, &outcome)) {
        *session = created;
    } else if (created) {
        sinew_session_free(created);
        if (!model->info.npu) /* whose pool is the tighter limit, and has its own message */
            explain_unfit_session(model, &own, &outcome);
    }
    return report(&outcome, error);
}

void sinew_session_free(sinew_session *session)
{
    if (!session)
        return;

    pool_free(session->runner.workspace.pool);
    runner_free(&session->runner);
    generator_free(session->generator);
    tokenizer_scratch_free(session->tokenizer_scratch);
    region_free(&session->region);
    free(session);
}

const sinew_session_info *sinew_session_describe(const sinew_session *session)
{
    return session ? &session->info : NULL;
}

void sinew_session_cancel(sinew_session *session)
{
    if (session)
        atomic_store(&session->runner.is_cancelled, true);
}

void sinew_session_reset(sinew_session *session)
{
    if (session && session->generator) {
        session->generator->cached.count = 0;
    } else if (session) {
        queue_reset(&session->queue);
        history_reset(&session->history);
    }
}
