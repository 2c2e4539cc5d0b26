/* OpenAI's HTTP API, for language models. */
#include "server/protocols/openai.h"

#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "base/clock.h"
#include "base/strings.h"
#include "server/wire/memory_file.h"

#define CHAT "/v1/chat/completions"
#define COMPLETIONS "/v1/completions"
#define MODELS "/v1/models"

uint64_t random_number(void)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = (uint64_t)(clock_seconds() * 1e9);
    return number;
}

static void put_model(FILE *file, const Server *server)
{
    const OpenaiState *state = server->protocol_state;
    put_json_text(file, "{\"id\":", server->settings.model_name);
    fprintf(file, ",\"object\":\"model\",\"created\":%lld,\"owned_by\":\"sinew\"}", state->created);
}

static void send_models(HttpRequest *http, bool is_list)
{
    Request request = request_begin(http->client, "models");
    MemoryFile json = {0};
    if (await_ready(http->client, &request.error) && memory_file_open(&json)) {
        fputs(is_list ? "{\"object\":\"list\",\"data\":[" : "", json.file);
        put_model(json.file, http->server);
        fputs(is_list ? "]}" : "", json.file);
    }
    memory_file_close(&json, &request.error);

    request_end(&request);
    if (failed(&request.error))
        send_error(http, status_of(&request.error), request.error.message, NULL);
    else
        http_reply(http, HTTP_OK, JSON_TYPE, json.bytes, json.size);
    free(json.bytes);
}

static bool is_post(const HttpRequest *http, const char *path)
{
    return strcmp(http->method, "POST") == 0 && strcmp(http->path, path) == 0;
}

static bool route(HttpRequest *http)
{
    bool names_model = starts_with(http->path, MODELS "/") && http_is_get(http, http->path);
    if (is_post(http, CHAT))
        complete(http, true);
    else if (is_post(http, COMPLETIONS))
        complete(http, false);
    else if (http_is_get(http, MODELS))
        send_models(http, true);
    else if (!names_model)
        return false;
    else if (strcmp(http->path + strlen(MODELS "/"), http->server->settings.model_name) == 0)
        send_models(http, false);
    else
        http_refuse(http, HTTP_NOT_FOUND, "there is no such model: see " MODELS);
    return true;
}

static void refuse(HttpRequest *http, unsigned status, const char *message)
{
    send_error(http, status, message, NULL);
}

static bool prepare(Server *server, Error *error)
{
    const ServerSettings *settings = &server->settings;
    OpenaiState *state = server->protocol_state = allocate(1, sizeof *state, error);
    if (!state)
        return false;

    state->created = time(NULL);
    return sinew_tokenizer_load(settings->model_path, settings->load, &state->tokenizer, error) ==
           SINEW_OK;
}

static void release(void *state)
{
    sinew_tokenizer_free(((OpenaiState *)state)->tokenizer);
    free(state);
}

const Protocol OPENAI_PROTOCOL = {.name = "openai",
                                  .scheme = "http",
                                  .usual_port = 8000,
                                  .serves_language = true,
                                  .route = route,
                                  .refuse = refuse,
                                  .paths = "POST " CHAT ", POST " COMPLETIONS " and GET " MODELS,
                                  .prepare = prepare,
                                  .release = release};
