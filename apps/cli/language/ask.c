/* `sinew ask`. */
#include "cli/inputs.h"
#include "cli/language/reply.h"
#include "cli/language/turns.h"
#include "cli/text_file.h"

/* As Python reads a text file, and so as models were trained on one: with LF for CRLF. */
static const char *read_prompt(const Context *context)
{
    const Arguments *arguments = context->arguments;
    if (!arguments->prompt_path)
        return arguments->prompt;

    char *text = read_typed_text(context, arguments->prompt_path);
    if (!text || arguments->raw)
        return text;

    char *end = text;
    for (const char *from = text; *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *end++ = *from;
    *end = '\0';
    return text;
}

static bool answer_once(const Context *context, sinew_session *session, sinew_request request)
{
    Question question = {.system = context->arguments->system, .text = read_prompt(context)};
    if (!question.text || !read_pictures(context, &question))
        return false;

    if (context->arguments->raw) {
        request.text = question.text;
        request.pictures = question.pictures;
        request.picture_count = question.picture_count;
    } else if (!pose_question(context, question, &request)) {
        return false;
    }

    reply(context, session, request);
    return !failed(context->error);
}

bool run_ask(const Context *context)
{
    if (!context->info->language)
        return fail(context->error, SINEW_BAD_INPUT,
                    "this is a robot policy, not a language model; use `sinew act`");

    sinew_request request = request_from_arguments(context);
    if (context->arguments->tools_path)
        request.tools = read_typed_text(context, context->arguments->tools_path);
    if (failed(context->error))
        return false;

    sinew_session *session;
    sinew_session_options options = session_options(context, NULL);
    if (sinew_session_create(context->model, &options, &session, context->error) != SINEW_OK)
        return false;

    bool has_prompt = context->arguments->prompt || context->arguments->prompt_path;
    bool succeeded =
        has_prompt ? answer_once(context, session, request) : converse(context, session, request);
    sinew_session_free(session);
    return succeeded;
}
