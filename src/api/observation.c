/* Checks what the caller hands in, and runs the preprocessor on it. */
#include <string.h>

#include "api/frame.h"
#include "api/overlap.h"
#include "base/elementary.h"
#include "base/vector_check.h"

/* Noise for more steps serves fewer, so that one file can compare their counts. */
static bool take_step_noise(sinew_session *session, const float *noise, size_t size, uint64_t seed,
                            PolicyInput *input, Error *error)
{
    const sinew_model_info *info = &session->model->info;
    size_t each = info->noise_rows * info->noise_width;
    size_t all = info->noise_steps * each;
    size = noise ? size : 0;
    if (noise && size != each && (size < all || size % each != 0))
        return fail(
            error, SINEW_BAD_INPUT,
            "the noise has %zu values, but the policy expects %zu rows of %zu for each of its "
            "%zu steps, or for the first alone",
            size, info->noise_rows, info->noise_width, info->noise_steps);

    if (size < all)
        normal_noise(seed, session->noise, all);
    if (noise)
        memcpy(session->noise, noise, smaller(size, all) * sizeof(float));
    input->noise = session->noise;
    return check_vector("noise", input->noise, all, all, error);
}

static bool take_noise(sinew_session *session, const float *noise, size_t size, uint64_t seed,
                       PolicyInput *input, Error *error)
{
    const sinew_model_info *info = &session->model->info;
    if (info->noise_steps > 0)
        return take_step_noise(session, noise, size, seed, input, error);

    size_t expected = info->noise_rows * info->noise_width;
    size_t whole = larger(info->trained_chunk_size * info->noise_width, expected);
    if (noise && size != expected && size != whole)
        return fail(error, SINEW_BAD_INPUT,
                    "the noise has %zu values, but the policy expects %zu rows of %zu%s", size,
                    info->noise_rows, info->noise_width,
                    whole > expected ? ", or those of the whole chunk" : "");

    /* A seed's first rows are the same however many are drawn. */
    if (!noise && session->model->traits.has_uniform_noise)
        uniform_noise(seed, session->noise, expected);
    else if (!noise)
        normal_noise(seed, session->noise, expected);
    input->noise = noise ? noise : session->noise;
    return check_vector("noise", input->noise, expected, expected, error);
}

static bool take_frame(const sinew_session *session, const sinew_frame *frame, PolicyInput *input,
                       Error *error)
{
    Picture picture;
    const char *name = frame->camera ? frame->camera : "a camera";
    return picture_of_frame(frame, name, &picture, error) &&
           place_picture(session, frame->camera, picture, true, input, error) &&
           check_frame_finite(&picture, name, error);
}

static bool take_tokens(sinew_session *session, const int32_t *tokens, size_t count,
                        PolicyInput *input, Error *error)
{
    if (!tokens || count == 0)
        return fail(error, SINEW_BAD_INPUT, "missing task: there are no tokens");
    if (count > session->limits.tokens)
        return fail(error, SINEW_BAD_INPUT, "the task has %zu tokens, but the most is %zu", count,
                    session->limits.tokens);

    input->tokens = tokens;
    input->token_count = count;
    session->info.task_tokens = count;
    return true;
}

static bool take_task(sinew_session *session, const char *task, PolicyInput *input, Error *error)
{
    const sinew_model *model = session->model;
    const Architecture *architecture = model->architecture;
    if (!task || (!architecture->keeps_blank_task && task[strspn(task, " \t\r\n")] == '\0'))
        task = model->info.default_task;
    if (!task)
        return fail(
            error, SINEW_BAD_INPUT,
            "missing task: this policy acts on an instruction, such as \"pick up the cube\"");

    size_t length = strnlen(task, MAX_TASK_BYTES + 1);
    if (length > MAX_TASK_BYTES)
        return fail(error, SINEW_BAD_INPUT, "the task is longer than %d bytes", MAX_TASK_BYTES);

    Prompt prompt = session->prompt;
    prompt.error = error;
    if (architecture->write_prompt)
        architecture->write_prompt(model->policy, task, input, &prompt);
    else
        prompt_append(&prompt, task, length);
    if (model->processors.tokenizer.ends_with_newline &&
        (prompt.length == 0 || prompt.text[prompt.length - 1] != '\n'))
        prompt_append(&prompt, "\n", 1);

    Encoding encoding;
    if (failed(error) ||
        !tokenizer_encode(model->tokenizer, session->tokenizer_scratch, prompt.text, prompt.length,
                          model->processors.tokenizer.encoding, &encoding, error))
        return false;

    input->task = task;
    session->info.dropped_tokens = encoding.dropped;
    return take_tokens(session, encoding.ids, encoding.count, input, error);
}

static const float *normalise_vector(const Scaling *scaling, const float *values, size_t size,
                                     float *result)
{
    for (size_t i = 0; i < size; i++)
        result[i] = normalised(scaling, i, values[i]);
    return result;
}

/* Each step may divide by zero, and a policy that clips or bins its state would hide that. */
static bool normalise_state(const sinew_model *model, const float *given, float *state,
                            Error *error)
{
    size_t size = model->features.state_size;
    normalise_vector(&model->processors.state, given, size, state);
    bool is_finite = check_vector("normalised state", state, size, size, error);
    if (!is_finite || !model->architecture->normalise_state)
        return is_finite;

    model->architecture->normalise_state(model->policy, state);
    return check_vector("normalised state", state, size, size, error);
}

bool check_states(const sinew_model *model, const sinew_observation *observation, Error *error)
{
    const sinew_observation *o = observation;
    return check_vector("state", o->state, o->state_size, model->features.state_size, error) &&
           check_vector("environment state", o->environment_state, o->environment_state_size,
                        model->features.environment_size, error);
}

bool take_senses(sinew_session *session, const sinew_observation *observation, PolicyInput *input,
                 Error *error)
{
    const sinew_observation *o = observation;
    const sinew_model *model = session->model;
    const Features *features = &model->features;

    for (size_t i = 0; o->frames && i < o->frame_count; i++)
        if (!take_frame(session, &o->frames[i], input, error))
            return false;

    if (!check_cameras_present(session, input, error) || !check_states(model, o, error))
        return false;

    const Processors *steps = &model->processors;
    input->is_resized = o->has_resized_frames;
    input->environment = normalise_vector(&steps->environment, o->environment_state,
                                          features->environment_size, session->environment);
    input->state = o->state;
    if (o->has_normalised_state)
        return true;

    input->state = session->state;
    return normalise_state(model, o->state, session->state, error);
}

static bool take_prompt(sinew_session *session, const sinew_observation *o, PolicyInput *input,
                        Error *error)
{
    if (!o->tokens)
        return take_task(session, o->task, input, error);
    if (o->task)
        return fail(error, SINEW_BAD_INPUT, "give the task as text or as tokens, but not as both");

    session->info.dropped_tokens = 0;
    return take_tokens(session, o->tokens, o->token_count, input, error);
}

bool take_observation(sinew_session *session, const sinew_observation *observation,
                      PolicyInput *input, Error *error)
{
    const sinew_observation *o = observation;
    if (o->has_normalised_state && !o->wants_normalised_actions &&
        session->model->info.has_relative_actions)
        return fail(
            error, SINEW_BAD_INPUT,
            "the policy's actions are relative, so it needs the state in the robot's units");

    return take_senses(session, o, input, error) &&
           (!session->model->tokenizer || take_prompt(session, o, input, error)) &&
           take_noise(session, o->noise, o->noise_size, o->seed, input, error) &&
           take_overlap(session, o->overlap, o->has_normalised_state ? NULL : o->state, input,
                        error);
}

static bool take_planes(const sinew_session *session, const sinew_planes *planes,
                        PolicyInput *input, Error *error)
{
    size_t plane = size_product(planes->width, planes->height);
    Picture picture = {.width = planes->width,
                       .height = planes->height,
                       .floats = planes->values,
                       .line_step = planes->width,
                       .pixel_step = 1,
                       .colour_offsets = {0, plane, 2 * plane}};
    return place_picture(session, planes->camera, picture, false, input, error) &&
           check_vector("image", planes->values, COLOURS * plane, COLOURS * plane, error);
}

bool take_prepared(sinew_session *session, const sinew_prepared *prepared, PolicyInput *input,
                   Error *error)
{
    const sinew_prepared *p = prepared;
    sinew_observation states = {.state = p->state,
                                .state_size = p->state_size,
                                .environment_state = p->environment_state,
                                .environment_state_size = p->environment_state_size};
    for (size_t i = 0; p->images && i < p->image_count; i++)
        if (!take_planes(session, &p->images[i], input, error))
            return false;

    input->state = p->state;
    input->environment = p->environment_state;
    session->info.dropped_tokens = 0;
    return check_cameras_present(session, input, error) &&
           check_states(session->model, &states, error) &&
           (!session->model->tokenizer ||
            take_tokens(session, p->tokens, p->token_count, input, error)) &&
           take_noise(session, p->noise, p->noise_size, p->seed, input, error) &&
           take_overlap(session, p->overlap, NULL, input, error);
}
