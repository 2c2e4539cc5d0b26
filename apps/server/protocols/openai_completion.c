/* One completion. The engine's thread writes the reply into memory, and the connection's thread
 * sends it from there at the client's pace. */
#include "server/protocols/openai.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "server/limits.h"

enum {
    STREAM_BLOCK_BYTES = 16 << 10,

    /* A call is held back until it is whole, which may outlast the limit on silence. */
    HEARTBEAT_SECONDS = MAX_SILENT_SECONDS / 4
};

typedef struct {
    Request request;
    Json root;
    Question question;
    Job job;
    bool is_running;       /* as the connection knows it */
    bool has_enough_calls; /* the engine's */

    pthread_mutex_t mutex; /* for the reply's file, and what follows */
    Reply reply;
    char *written;
    size_t length;
    bool has_begun;
} Completion;

static Reply *begin_writing(Completion *c)
{
    pthread_mutex_lock(&c->mutex);
    if (c->question.streams && !c->has_begun)
        put_first_event(&c->reply);
    c->has_begun = true;
    return &c->reply;
}

static bool end_writing(Completion *c, Error *error)
{
    bool is_written = fflush(c->reply.file) == 0 && !ferror(c->reply.file);
    pthread_mutex_unlock(&c->mutex);
    if (c->question.streams)
        eventfd_write(c->request.client->wake, 1);
    return is_written || fail(error, SINEW_OUT_OF_MEMORY, "out of memory for the reply");
}

/* ---- On the engine's thread ---- */

static bool take_token(void *context, int32_t token, const float *logits, size_t count)
{
    Completion *c = context;
    Error *error = &c->job.error;
    if (is_stopping(c->request.client->server))
        return refuse_as_stopping(error);

    begin_writing(c);
    return end_writing(c, error) && (!c->question.has_logprobs ||
                                     logprobs_add(&c->reply.logprobs, token, logits, count, error));
}

static bool stream_text(void *context, const char *text, size_t length)
{
    Completion *c = context;
    put_text_event(begin_writing(c), "content", (Text){text, length});
    return end_writing(c, &c->job.error);
}

static bool stream_reasoning(void *context, const char *text, size_t length)
{
    Completion *c = context;
    put_text_event(begin_writing(c), "reasoning_content", (Text){text, length});
    return end_writing(c, &c->job.error);
}

static bool take_call(void *context, const sinew_tool_call *call)
{
    Completion *c = context;
    Reply *reply = begin_writing(c);
    if (c->question.streams)
        put_call_event(reply, call);
    c->has_enough_calls = c->question.stops_at_call;
    return end_writing(c, &c->job.error) && !c->has_enough_calls;
}

static bool run(Job *job, sinew_session *session, Error *error)
{
    Completion *c = job->context;
    sinew_request asked = c->question.asked;
    asked.context = c;
    asked.on_token = take_token;
    asked.on_tool_call = take_call;
    asked.on_text = c->question.streams ? stream_text : NULL;
    asked.on_reasoning = c->question.streams ? stream_reasoning : NULL;

    const sinew_answer *answer;
    Error outcome;
    if (sinew_generate(session, &asked, &answer, &outcome) != SINEW_OK &&
        !(answer && c->has_enough_calls))
        error_set(error, outcome.status, "%s", outcome.message);
    if (!answer)
        return false;

    c->request.prompt_tokens = answer->prompt_token_count;
    c->request.cached_tokens = answer->cached_token_count;
    c->request.answer_tokens = answer->token_count;
    if (failed(error))
        return false;

    if (c->question.streams)
        put_last_events(begin_writing(c), answer);
    else
        put_whole_reply(begin_writing(c), answer);
    return end_writing(c, error);
}

/* ---- On the connection's thread ---- */

static bool start(Completion *c, const HttpRequest *http)
{
    Request *request = &c->request;
    Error *error = &request->error;
    if (!await_ready(request->client, error))
        return false;

    c->root = read_strict_json((Text){http->body, http->body_size}, error);
    if (failed(error) || !read_question(request, c->root, &c->question))
        return false;

    const OpenaiState *state = http->server->protocol_state;
    c->reply = (Reply){.file = open_memstream(&c->written, &c->length),
                       .question = &c->question,
                       .model = http->server->settings.model_name,
                       .id = random_number(),
                       .created = time(NULL),
                       .logprobs = {state->tokenizer, .top = c->question.top_logprobs}};
    if (!c->reply.file)
        return fail(error, SINEW_OUT_OF_MEMORY, "out of memory for the reply");

    c->job = (Job){request->client, SESSION_KEYED, c->question.cache_key, .run = run, .context = c};
    c->is_running = job_submit(&c->job, error);
    return c->is_running;
}

/* Waits for the job, if there is one, and logs the request. */
static bool finish(Completion *c)
{
    if (c->is_running) {
        job_wait(&c->job, &c->request.error);
        request_count_job(&c->request, &c->job);
    }
    c->is_running = false;
    request_end(&c->request);
    return !failed(&c->request.error);
}

static void completion_free(void *context)
{
    Completion *c = context;
    if (c->is_running) {
        job_cancel(&c->job);
        refuse_as_gone(&c->request.error);
        finish(c);
    }

    if (c->reply.file)
        fclose(c->reply.file);
    free(c->written);
    free(c->reply.logprobs.scores);
    json_close(c->root);
    pthread_mutex_destroy(&c->mutex);
    free(c);
}

static void wait_briefly(Completion *c)
{
    if (!client_pause(c->request.client, &c->request.error))
        job_cancel(&c->job);
}

/* Until then, an error can still be the reply's status. */
static bool await_first_token(Completion *c)
{
    for (;; wait_briefly(c)) {
        bool has_ended = job_has_ended(&c->job);
        pthread_mutex_lock(&c->mutex);
        bool has_begun = c->has_begun;
        pthread_mutex_unlock(&c->mutex);
        if (has_begun || has_ended)
            return has_begun;
    }
}

static void end_stream(Completion *c)
{
    Error *error = &c->request.error;
    bool has_succeeded = finish(c);
    FILE *file = begin_writing(c)->file;
    fputs("data: ", file);
    if (has_succeeded)
        fputs("[DONE]", file);
    else
        put_error(file, status_of(error), error->message, NULL);
    fputs("\n\n", file);
    end_writing(c, error);
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t capacity)
{
    Completion *c = context;
    for (double start = clock_seconds();; wait_briefly(c)) {
        if (c->is_running && job_has_ended(&c->job))
            end_stream(c);
        if (c->is_running && clock_seconds() - start > HEARTBEAT_SECONDS) {
            fputs(":\n\n", begin_writing(c)->file);
            end_writing(c, &c->request.error);
        }

        pthread_mutex_lock(&c->mutex);
        size_t count = smaller(capacity, c->length - position);
        if (count > 0)
            memcpy(buffer, c->written + position, count);
        pthread_mutex_unlock(&c->mutex);
        if (count > 0 || !c->is_running)
            return count > 0 ? (ssize_t)count : MHD_CONTENT_READER_END_OF_STREAM;
    }
}

/* The response takes the completion over. */
static void send_stream(Completion *c, HttpRequest *http)
{
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, c, completion_free);
    if (!response) {
        completion_free(c);
        return;
    }

    MHD_add_response_header(response, "Content-Type", "text/event-stream");
    MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* for nginx */
    http_respond(http, HTTP_OK, response);
}

void complete(HttpRequest *http, bool is_chat)
{
    Error error = {0};
    Completion *c = allocate(1, sizeof *c, &error);
    if (!c) {
        http_refuse(http, HTTP_UNAVAILABLE, error.message);
        return;
    }

    c->request = request_begin(http->client, is_chat ? "chat" : "completion");
    c->question.is_chat = is_chat;
    pthread_mutex_init(&c->mutex, NULL);
    if (start(c, http) && c->question.streams && await_first_token(c)) {
        send_stream(c, http);
        return;
    }

    if (finish(c))
        http_reply(http, HTTP_OK, JSON_TYPE, c->written, c->length);
    else
        send_error(http, status_of(&c->request.error), c->request.error.message,
                   c->question.blamed);
    completion_free(c);
}
