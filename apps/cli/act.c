/* `sinew act`. */
#include <stdio.h>

#include "cli/inputs.h"
#include "cli/placement.h"
#include "cli/plot/plot.h"
#include "cli/settings.h"
#include "cli/strange_state.h"

static void print_rows(const sinew_model_info *info, const float *chunk)
{
    for (size_t row = 0; row < info->chunk_size; row++)
        for (size_t joint = 0; joint < info->action_size; joint++)
            printf("%.9g%c", (double)*chunk++, joint + 1 < info->action_size ? ' ' : '\n');
}

static void print_json(const Context *context, size_t threads, const float *chunk)
{
    JsonWriter writer = begin_result(context, threads);
    write_open(&writer, "actions", '[');
    for (size_t row = 0; row < context->info->chunk_size; row++) {
        write_open(&writer, NULL, '[');
        for (size_t joint = 0; joint < context->info->action_size; joint++)
            write_number(&writer, NULL, *chunk++);
        write_close(&writer, ']');
    }
    write_close(&writer, ']');
    end_result(&writer);
}

static void print_result(const Context *context, const sinew_session_info *session,
                         const float *chunk)
{
    if (context->arguments->task && !context->info->needs_task)
        fprintf(stderr, "sinew: warning: this policy reads no text, so the task has no effect\n");
    if (session->missing_cameras > 0)
        fprintf(stderr, "sinew: warning: running without %zu of the policy's cameras\n",
                session->missing_cameras);
    if (session->dropped_tokens > 0)
        fprintf(stderr, "sinew: warning: the task was cut from %zu tokens to %zu, as in training\n",
                session->task_tokens + session->dropped_tokens, session->task_tokens);
    warn_of_strange_state(context->info, context->arguments->state.values);

    if (context->arguments->json)
        print_json(context, session->threads, chunk);
    else
        print_rows(context->info, chunk);
}

bool run_act(const Context *context)
{
    if (context->info->language)
        return fail(context->error, SINEW_BAD_INPUT,
                    "this is a language model, not a robot policy; use `sinew ask`");

    sinew_observation observation;
    if (!observation_from_arguments(context, &observation))
        return false;

    sinew_session *session;
    sinew_session_options options = session_options(context, &observation);
    if (sinew_session_create(context->model, &options, &session, context->error) != SINEW_OK)
        return false;

    float *chunk = allocate_chunk(context);
    bool predicted = predict_chunk(context, session, &observation, chunk);
    if (predicted)
        print_result(context, sinew_session_describe(session), chunk);
    sinew_session_free(session);
    if (!predicted || !context->arguments->plot_path)
        return predicted;

    /* The actions and their warnings come out whatever happens to the picture. */
    fflush(stdout);
    bool is_drawn = write_plot(context, &observation, chunk, context->arguments->plot_path);
    release_model(context);
    return is_drawn;
}
