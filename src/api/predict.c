/* The three ways to ask for actions. */
#include <math.h>
#include <string.h>

#include "api/boundary.h"
#include "api/session.h"
#include "base/bits.h"
#include "base/float_mode.h"

static bool is_finite_chunk(const sinew_model *model, const float *chunk)
{
    const Features *features = &model->features;
    return isfinite(largest_magnitude(chunk, features->needed_rows * features->action_size));
}

static bool check_finite(const sinew_session *session, Error *error)
{
    return is_finite_chunk(session->model, session->chunk) ||
           fail(error, SINEW_NOT_FINITE,
                "the policy's actions are not finite; its weights hold NaN or infinity, or "
                "an input is far outside its training range");
}

/* The observation becomes the history's present moment, if the policy has one. */
static bool begin_request(sinew_session *session, PolicyInput *input, Error *error)
{
    const sinew_model *model = session->model;
    runner_begin(&session->runner, error);
    if (model->architecture->remember) {
        input->history = history_list(&session->history);
        void *present = input->history[session->history.length - 1];
        model->architecture->remember(model->policy, &session->runner, input, present);
    }
    return !failed(error);
}

static bool encode_new_task(sinew_session *session, PolicyInput *input, Error *error)
{
    const sinew_model *model = session->model;
    KnownTask *known = &session->task;
    size_t bytes = input->token_count * sizeof *input->tokens;
    const char *text = input->task ? input->task : "";
    input->encoded_task = known->encoded;
    if (known->is_whole && known->token_count == input->token_count &&
        strcmp(known->text, text) == 0 &&
        (bytes == 0 || memcmp(known->tokens, input->tokens, bytes) == 0))
        return true;

    model->architecture->encode_task(model->policy, &session->runner, input, known->encoded);
    if (bytes > 0)
        memcpy(known->tokens, input->tokens, bytes);
    memcpy(known->text, text, strlen(text) + 1);
    known->token_count = input->token_count;
    known->is_whole = !failed(error);
    return known->is_whole;
}

/* Leaves the normalised actions in session->chunk. */
static bool run_policy(sinew_session *session, PolicyInput *input, Error *error)
{
    const sinew_model *model = session->model;
    const Features *features = &model->features;
    Runner *runner = &session->runner;

    if (!begin_request(session, input, error))
        return false;
    if (model->architecture->encode_task && !encode_new_task(session, input, error))
        return false;
    if (features->state_size > 0)
        runner_tap(runner, "state", input->state, 1, features->state_size);
    model->architecture->predict(model->policy, runner, input, session->chunk);
    if (failed(error))
        return false;

    runner_tap(runner, "normalised_actions", session->chunk, model->info.chunk_size,
               features->action_size);
    if (!check_finite(session, error))
        return false;

    memcpy(session->normalised, session->chunk,
           features->needed_rows * features->action_size * sizeof(float));
    return true;
}

/* In these two, a step that clips or binarises is left out if it could hide an overflow. */
void unnormalise_chunk(const sinew_model *model, const float *state, float *chunk)
{
    const Architecture *architecture = model->architecture;
    if (architecture->before_unnormalising)
        architecture->before_unnormalising(model->policy, chunk);
    postprocess(&model->processors, &model->features, state, chunk);
    if (architecture->after_unnormalising && is_finite_chunk(model, chunk))
        architecture->after_unnormalising(model->policy, state, chunk);
}

void binarise_chunk_gripper(const sinew_model *model, float *chunk)
{
    if (model->architecture->binarise_gripper && is_finite_chunk(model, chunk))
        model->architecture->binarise_gripper(model->policy, chunk);
}

static bool make_chunk(sinew_session *session, const sinew_observation *observation, Error *error)
{
    PolicyInput input = {0};
    if (!take_observation(session, observation, &input, error) ||
        !run_policy(session, &input, error))
        return false;
    if (observation->wants_normalised_actions)
        return true;

    unnormalise_chunk(session->model, observation->state, session->chunk);
    if (!observation->wants_continuous_gripper)
        binarise_chunk_gripper(session->model, session->chunk);
    return check_finite(session, error);
}

static bool predict_raw(sinew_session *session, const void *given, Error *error)
{
    sinew_observation observation;
    return adopt_struct(&observation, sizeof observation, given, "sinew_observation", error) &&
           make_chunk(session, &observation, error);
}

static bool predict_prepared(sinew_session *session, const void *given, Error *error)
{
    sinew_prepared prepared;
    PolicyInput input = {0};
    return adopt_struct(&prepared, sizeof prepared, given, "sinew_prepared", error) &&
           take_prepared(session, &prepared, &input, error) && run_policy(session, &input, error);
}

/* For a tick that makes no prediction. */
static bool only_observe(sinew_session *session, const sinew_observation *observation, Error *error)
{
    PolicyInput input = {0};
    return take_senses(session, observation, &input, error) &&
           begin_request(session, &input, error);
}

bool predict_from_history(sinew_session *session, const sinew_observation *observations,
                          size_t count, Error *error)
{
    history_reset(&session->history);
    for (size_t i = 0; i + 1 < count; i++) {
        if (!only_observe(session, &observations[i], error))
            return false;
        history_advance(&session->history);
    }
    return make_chunk(session, &observations[count - 1], error);
}

/* Leaves this tick's action in the first row of session->chunk. */
static bool select_action(sinew_session *session, const void *given, Error *error)
{
    sinew_observation observation;
    if (!adopt_struct(&observation, sizeof observation, given, "sinew_observation", error))
        return false;
    if (observation.wants_normalised_actions)
        return fail(error, SINEW_BAD_INPUT,
                    "sinew_next_action queues actions in the robot's units, so "
                    "wants_normalised_actions is only for sinew_predict");
    if (observation.overlap)
        return fail(error, SINEW_BAD_INPUT,
                    "sinew_next_action predicts when no rows are left to overlap; use "
                    "sinew_predict or a stream");

    const Features *features = &session->model->features;
    ActionQueue *queue = &session->queue;
    if (features->ensembles || queue->count == 0) {
        if (!make_chunk(session, &observation, error))
            return false;
        if (features->ensembles)
            queue_ensemble(queue, session->chunk, features->needed_rows,
                           features->ensemble_coefficient);
        else
            queue_replace(queue, session->chunk, features->action_steps, 0);
    } else if (session->history.length > 1 && !only_observe(session, &observation, error)) {
        return false;
    }

    queue_take(queue, session->chunk);
    return true;
}

bool check_is_policy(const sinew_model *model, Error *error)
{
    return !model->language ||
           fail(error, SINEW_BAD_INPUT, "this is a language model: it gives text, not actions");
}

typedef struct {
    bool (*compute)(sinew_session *session, const void *given, Error *error);
    bool gives_whole_chunk;
} Request;

static sinew_status serve(Request request, sinew_session *session, const void *given,
                          float *actions, size_t capacity, sinew_error *error)
{
    Error outcome = {0};
    if (!session || !given || !actions) {
        error_set(&outcome, SINEW_BAD_INPUT, "a session, inputs and a buffer are all needed");
        return report(&outcome, error);
    }

    const sinew_model_info *info = &session->model->info;
    size_t count = (request.gives_whole_chunk ? info->chunk_size : 1) * info->action_size;
    if (!check_is_policy(session->model, &outcome) || !check_capacity(capacity, count, &outcome))
        return report(&outcome, error);

    atomic_store(&session->runner.is_cancelled, false);
    FloatMode mode = float_mode_enter();
    if (request.compute(session, given, &outcome)) {
        memcpy(actions, session->chunk, count * sizeof(float));
        history_advance(&session->history);
    }
    float_mode_restore(&mode);
    return report(&outcome, error);
}

sinew_status sinew_predict(sinew_session *session, const sinew_observation *observation,
                           float *actions, size_t capacity, sinew_error *error)
{
    return serve((Request){predict_raw, true}, session, observation, actions, capacity, error);
}

sinew_status sinew_next_action(sinew_session *session, const sinew_observation *observation,
                               float *action, size_t capacity, sinew_error *error)
{
    return serve((Request){select_action, false}, session, observation, action, capacity, error);
}

sinew_status sinew_predict_prepared(sinew_session *session, const sinew_prepared *prepared,
                                    float *actions, size_t capacity, sinew_error *error)
{
    return serve((Request){predict_prepared, true}, session, prepared, actions, capacity, error);
}
