/* `sinew info`. */
#include <stdio.h>

#include "base/sizes.h"
#include "cli/inputs.h"
#include "cli/pace/pace.h"
#include "cli/placement.h"

static void print_language(const sinew_model_info *info, const sinew_session_info *session)
{
    const sinew_language_info *language = info->language;
    printf("vocabulary    %zu tokens\n", language->vocabulary);
    printf("context       %zu tokens of the model's %zu, at %.1f KB each%s\n",
           session->context_length, language->context_length, (double)session->token_bytes / 1e3,
           info->npu ? "" : " once used");
    if (session->snapshot_count > 0)
        printf("snapshots     %zu of the recurrent state, at %.1f MB each%s\n",
               session->snapshot_count, (double)session->snapshot_bytes / 1e6,
               info->npu ? "" : " once used");
    if (language->has_chat_template)
        printf("template      found, with %s and %s for thinking\n",
               language->takes_tools ? "tools" : "no tools",
               language->switches_thinking ? "a switch" : "no switch");
    else
        printf("template      none that sinew can use\n");
    if (language->view_tokens > 0)
        printf("pictures      %zu tokens for each view of %zu x %zu\n", language->view_tokens,
               language->view_side, language->view_side);
    else
        printf("pictures      not seen\n");
}

static void print_policy(const sinew_model_info *info)
{
    for (size_t i = 0; i < info->camera_count; i++) {
        const sinew_camera_info *camera = info->cameras[i];
        printf("camera        %s, %zu x %zu%s%s%s\n", camera->name, camera->width, camera->height,
               camera->alias ? ", renamed from " : "", camera->alias ? camera->alias : "",
               camera->is_optional ? ", optional" : "");
    }

    printf("state         %zu values\n", info->state_size);
    if (info->environment_state_size > 0)
        printf("environment   %zu values\n", info->environment_state_size);
    if (info->default_task)
        printf("task          optional; the default is \"%s\"\n", info->default_task);
    else
        printf("task          %s\n", info->needs_task ? "needed" : "not read");
    printf("actions       %zu rows of %zu values; %zu to execute before predicting again\n",
           info->chunk_size, info->action_size, info->action_steps);
    for (size_t i = 0; info->action_names && i < info->action_size; i++)
        printf("%s%s%s", i == 0 ? "joints        " : "", info->action_names[i],
               i + 1 < info->action_size ? ", " : "\n");
    if (info->chunk_size < info->trained_chunk_size)
        printf("whole chunk   %zu rows\n", info->trained_chunk_size);
    if (info->observation_steps > 1)
        printf("history       the last %zu observations\n", info->observation_steps);
    if (info->noise_width > 0)
        printf("noise         %zu rows of %zu values%s\n", info->noise_rows, info->noise_width,
               info->noise_steps > 0 ? " for each step" : "");
    if (info->solver_steps > 0)
        printf("solver steps  %zu; the checkpoint has %zu\n", info->solver_steps,
               info->trained_solver_steps);
}

static void print_text(const sinew_model_info *info, const sinew_session_info *session)
{
    printf("architecture  %s\n", info->architecture);
    if (info->language)
        print_language(info, session);
    else
        print_policy(info);

    printf("memory        %.1f MB of weights, and %.1f MB for each session\n",
           (double)info->weight_bytes / 1e6, (double)session->arena_bytes / 1e6);
    printf("kernels       %s, %s, threads: %zu\n", info->isa, info->precision, session->threads);
    print_npu(info->npu);
    print_placements(info);
}

static void write_cameras(JsonWriter *writer, const sinew_model_info *info)
{
    write_open(writer, "cameras", '[');
    for (size_t i = 0; i < info->camera_count; i++) {
        write_open(writer, NULL, '{');
        write_text(writer, "name", info->cameras[i]->name);
        write_text(writer, "alias", info->cameras[i]->alias);
        write_count(writer, "width", info->cameras[i]->width);
        write_count(writer, "height", info->cameras[i]->height);
        write_flag(writer, "optional", info->cameras[i]->is_optional);
        write_close(writer, '}');
    }
    write_close(writer, ']');
}

static void write_language(JsonWriter *writer, const sinew_language_info *language,
                           const sinew_session_info *session)
{
    write_count(writer, "vocabulary", language->vocabulary);
    write_count(writer, "context_length", session->context_length);
    write_count(writer, "max_context_length", language->context_length);
    write_count(writer, "token_bytes", session->token_bytes);
    write_count(writer, "snapshot_count", session->snapshot_count);
    write_count(writer, "snapshot_bytes", session->snapshot_bytes);
    write_flag(writer, "has_chat_template", language->has_chat_template);
    write_flag(writer, "takes_tools", language->takes_tools);
    write_flag(writer, "switches_thinking", language->switches_thinking);
    write_count(writer, "view_tokens", language->view_tokens);
    write_ids(writer, "stop_ids", language->stop_tokens, language->stop_token_count);
}

/* `pace` may be NULL. */
static void print_json(const Context *context, const sinew_session_info *session, Pace *pace)
{
    const sinew_model_info *info = context->info;
    JsonWriter writer = begin_result(context, session->threads);
    write_text(&writer, "architecture", info->architecture);
    write_flag(&writer, "needs_task", info->needs_task);

    const struct {
        const char *key;
        size_t value;
    } counts[] = {{"state_size", info->state_size},
                  {"environment_state_size", info->environment_state_size},
                  {"chunk_size", info->chunk_size},
                  {"action_size", info->action_size},
                  {"action_steps", info->action_steps},
                  {"noise_rows", info->noise_rows},
                  {"noise_width", info->noise_width},
                  {"noise_steps", info->noise_steps},
                  {"observation_steps", info->observation_steps},
                  {"trained_chunk_size", info->trained_chunk_size},
                  {"trained_solver_steps", info->trained_solver_steps},
                  {"weight_bytes", info->weight_bytes},
                  {"session_bytes", session->arena_bytes}};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        write_count(&writer, counts[i].key, counts[i].value);
    if (info->language)
        write_language(&writer, info->language, session);

    write_cameras(&writer, info);
    write_placements(&writer, "stages", info);
    if (pace)
        pace_write(pace, &writer);
    end_result(&writer);
}

bool run_info(const Context *context)
{
    sinew_session *session;
    sinew_session_options options = session_options(context, NULL);
    if (sinew_session_create(context->model, &options, &session, context->error) != SINEW_OK)
        return false;

    sinew_session_info described = *sinew_session_describe(session);
    sinew_session_free(session);

    Pace pace;
    bool has_rate = context->arguments->fps > 0;
    if (has_rate && !pace_measure(&pace, context, described.threads))
        return false;

    if (context->arguments->json) {
        print_json(context, &described, has_rate ? &pace : NULL);
    } else {
        print_text(context->info, &described);
        if (has_rate)
            pace_print(&pace);
    }
    return true;
}
