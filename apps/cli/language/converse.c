/* `sinew ask` with no prompt. Each line is a turn, and the prefix cache keeps turns quick. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/strings.h"
#include "cli/language/reply.h"
#include "cli/language/turns.h"
#include "cli/text_file.h"

typedef struct {
    const Context *context;
    sinew_session *session;
    sinew_request settings;
    sinew_message *messages;
    size_t count, capacity;
    const sinew_tool_call *awaited; /* the last answer's calls that have no result yet */
    size_t awaited_count;
    Question next; /* with the pictures that wait for it */
} Conversation;

static sinew_session *_Atomic interruptible;

static void interrupt(int number)
{
    (void)number;
    sinew_session_cancel(interruptible); /* NOLINT(bugprone-signal-handler): sinew.h allows it */
}

static const char *kept(const Conversation *c, const char *text)
{
    return region_format(c->context->region, c->context->error, "%s", text);
}

static bool add_message(Conversation *c, sinew_message message)
{
    Error *error = c->context->error;
    sinew_message *messages = grow(c->messages, &c->capacity, c->count + 1, sizeof message, error);
    if (!messages)
        return false;

    c->messages = messages;
    message.size = sizeof message;
    message.text = kept(c, message.text);
    messages[c->count++] = message;
    return !failed(error);
}

static void start_over(Conversation *c)
{
    const char *system = c->context->arguments->system;
    c->count = 0;
    c->awaited_count = 0;
    if (system)
        add_message(c, (sinew_message){.role = "system", .text = system});
}

/* A terminal quotes a file that is dropped on it, or puts a backslash before each space. */
static char *dropped_path(char *text)
{
    text = trimmed(text);
    char *path = unquoted(text);
    if (path != text)
        return path;

    char *end = path;
    for (const char *from = path; *from; from++) {
        from += from[0] == '\\' && from[1];
        *end++ = *from;
    }
    *end = '\0';
    return path;
}

static void add_picture(Conversation *c, const char *path)
{
    const Context *context = c->context;
    size_t count = c->next.picture_count;
    sinew_frame *pictures =
        region_allocate(context->region, count + 1, sizeof *pictures, context->error);
    if (!pictures || !read_picture(context, path, &pictures[count]))
        return;

    memcpy(pictures, c->next.pictures, count * sizeof *pictures);
    c->next.pictures = pictures;
    c->next.picture_count++;
}

static bool add_turn(Conversation *c, const char *role, const char *text)
{
    sinew_message message;
    c->next.text = text;
    bool is_made = make_user_message(c->context, c->next, &message);
    message.role = role;
    c->next.picture_count = 0;
    return is_made && add_message(c, message);
}

static void add_answer(Conversation *c, const sinew_answer *answer)
{
    const Context *context = c->context;
    size_t count = answer->tool_call_count;
    sinew_tool_call *calls = region_allocate(context->region, count, sizeof *calls, context->error);
    for (size_t i = 0; calls && i < count; i++)
        calls[i] = (sinew_tool_call){.name = kept(c, answer->tool_calls[i].name),
                                     .arguments = kept(c, answer->tool_calls[i].arguments)};

    /* A template puts back the space that the answer starts with. */
    sinew_message message = {.role = "assistant",
                             .text = answer->text + (answer->text[0] == ' '),
                             .reasoning = answer->reasoning[0] ? kept(c, answer->reasoning) : NULL,
                             .tool_calls = calls,
                             .tool_call_count = count};
    c->awaited = calls;
    c->awaited_count = add_message(c, message) ? count : 0;
}

/* A turn that fails is forgotten, so that the conversation can go on. */
static void answer_turn(Conversation *c)
{
    const Context *context = c->context;
    sinew_request request = c->settings;
    request.messages = c->messages;
    request.message_count = c->count;

    struct sigaction usual;
    interruptible = c->session;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, &usual);
    const sinew_answer *answer = reply(context, c->session, request);
    sigaction(SIGINT, &usual, NULL);

    if (!answer) {
        c->count--;
        return;
    }

    *context->error = (Error){0};
    add_answer(c, answer);
}

/* The model goes on once each of its calls has a result. */
static void take_result(Conversation *c, const char *text)
{
    if (c->awaited_count == 0) {
        error_set(c->context->error, SINEW_BAD_INPUT, "no call of a tool waits for a /result");
        return;
    }
    if (!add_turn(c, "tool", text + (text[0] == ' ')))
        return;

    if (c->awaited_count == 1) {
        answer_turn(c);
    } else {
        c->awaited++;
        c->awaited_count--;
    }
}

static void show_cue(const Conversation *c)
{
    if (c->awaited_count > 0)
        fprintf(stderr, "(/result TEXT answers %s)\n", c->awaited->name);
    fputs("> ", stderr);
}

static void take_line(Conversation *c, char *line)
{
    static const char image[] = "/image ";
    static const char result[] = "/result";
    if (strncmp(line, image, strlen(image)) == 0) {
        add_picture(c, dropped_path(line + strlen(image)));
    } else if (strcmp(line, "/reset") == 0) {
        c->next.picture_count = 0;
        start_over(c);
    } else if (strcspn(line, " ") == strlen(result) && starts_with(line, result)) {
        take_result(c, line + strlen(result));
    } else if (line[0] && add_turn(c, "user", line)) {
        answer_turn(c);
    }
}

bool converse(const Context *context, sinew_session *session, sinew_request settings)
{
    Conversation c = {.context = context, .session = session, .settings = settings};
    bool is_terminal = isatty(STDIN_FILENO);
    if (read_pictures(context, &c.next))
        start_over(&c);
    if (is_terminal && !failed(context->error))
        fprintf(stderr, "/image FILE adds a picture, /reset starts over, and /exit ends. Ctrl-C "
                        "stops an answer.\n");

    char *line = NULL;
    size_t capacity = 0;
    while (!failed(context->error) && !ferror(stdout)) {
        if (is_terminal)
            show_cue(&c);
        if (getline(&line, &capacity, stdin) < 0)
            break;

        line[strcspn(line, "\r\n")] = '\0';
        char *text = line + byte_order_mark_size(line, strlen(line));
        if (strcmp(text, "/exit") == 0)
            break;
        take_line(&c, text);

        /* A person can try again, but a script's later turns would lack this one. */
        if (is_terminal && failed(context->error)) {
            fprintf(stderr, "sinew: %s\n", context->error->message);
            *context->error = (Error){0};
        }
    }

    if (c.next.picture_count > 0 && !is_terminal)
        error_set(context->error, SINEW_BAD_INPUT,
                  "a picture came with no question; give --prompt");
    free(line);
    free(c.messages);
    return !failed(context->error);
}
