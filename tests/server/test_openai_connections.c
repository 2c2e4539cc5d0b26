/* Slow, vanished and waiting clients of the openai protocol, on a model that never stops. */
#include "server/clients/openai.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/diagnostics.h"
#include "server/server.h"
#include "support/scripted.h"
#include "support/temporary.h"

#define ENDLESS "{'prompt': 'tick', 'max_tokens': 16000"

static Path model;

static Served serve_endless(Command options)
{
    return serve(model.text, "openai",
                 joined(COMMAND("--threads", "1", "--isa", "portable"), options));
}

static int send_text(const Served *served, const char *body)
{
    return openai_send(served, COMPLETIONS, body, strlen(body));
}

static void await_headers(int socket)
{
    assert_int_equal(recv(socket, &(char){0}, 1, MSG_PEEK), 1);
}

static void expect_answer(const Served *served)
{
    json_object *reply = openai_ask(served, COMPLETIONS, "{'prompt': 'tick', 'max_tokens': 2}");
    assert_string_equal(text_at(reply, "/choices/0/text"), "tocktick");
}

static void a_client_that_leaves_is_cancelled(void **state)
{
    (void)state;
    Served served = serve_endless(COMMAND("--max-queue", "1"));
    for (int streams = 0; streams < 2; streams++) {
        const char *body = streams ? ENDLESS ", 'stream': true}" : ENDLESS "}";
        int running = send_text(&served, body);
        await_metric(&served, "sinew_running", 1);
        if (streams)
            await_headers(running);
        int waiting = send_text(&served, body);
        await_metric(&served, "sinew_queue_length", 1);
        expect_openai_error(openai_post(&served, COMPLETIONS, body), 503, NULL, "--max-queue");

        close(waiting);
        await_metric(&served, OUTCOME("cancelled"), 2 * streams + 1);
        close(running);
        await_metric(&served, OUTCOME("cancelled"), 2 * streams + 2);
        expect_answer(&served);
    }

    assert_true(metric(&served, "sinew_answer_tokens_total") < 16000);
    assert_true(metric(&served, OUTCOME("ok")) == 2);
    stop_serving(served);
}

/* Its 6 MB are more than the sockets hold. */
static void a_slow_reader_blocks_nobody_and_loses_nothing(void **state)
{
    enum {
        TOKENS = 3000,
        NAME_BYTES = 2000
    };
    (void)state;

    /* Each event repeats the model's name. */
    Path name = model;
    for (size_t i = 0; i < NAME_BYTES; i += 2)
        name = path_format("%s/.", name.text);
    Served served = serve(name.text, "openai", COMMAND("--threads", "1"));
    int halfway = dial(served.port);
    static const char half[] = "POST " CHAT " HTTP/1.1\r\nHost: localhost\r\n"
                               "Content-Length: 100\r\n\r\n{";
    send_all(halfway, half, strlen(half));

    int slow = send_text(
        &served, path_format("{'prompt': 'tick', 'stream': true, 'max_tokens': %d}", TOKENS).text);
    await_headers(slow);
    expect_answer(&served);

    json_object *events = reply_json(openai_receive(slow));
    assert_int_equal(json_object_array_length(events), TOKENS + 1);
    stop_serving(served);
    close(halfway);
}

static void stopping_tells_every_client(void **state)
{
    (void)state;
    Served served = serve_endless(COMMAND(NULL));
    int streaming = send_text(&served, ENDLESS ", 'stream': true}");
    await_headers(streaming);
    int waiting = send_text(&served, ENDLESS ", 'stream': true}");
    await_metric(&served, "sinew_queue_length", 1);

    kill(served.process, SIGINT);
    HttpReply cut = openai_receive(streaming);
    assert_non_null(strstr(cut.body, "data: {\"error\":{\"message\":\"the server is stopping\""));
    assert_null(strstr(cut.body, "[DONE]"));
    http_reply_free(cut);
    expect_openai_error(openai_receive(waiting), 503, NULL, "stopping");
    stop_serving(served);
}

static Server *_Atomic lingering;

/* Makes one operation outlast a stop by more than the second that requests get. */
static void linger(void *context, const Timing *timing)
{
    (void)context, (void)timing;
    const Server *server = atomic_exchange(&lingering, NULL);
    if (!server)
        return;

    while (!is_stopping(server))
        usleep(1000);
    usleep(1300 * 1000);
}

static void a_long_operation_does_not_cost_a_client_the_reason(void **state)
{
    (void)state;
    ServerSettings settings = default_server_settings();
    settings.protocol = PROTOCOL_OPENAI;
    settings.port = 0;
    settings.model_name = settings.model_path = model.text;
    settings.session.diagnostics = &(Diagnostics){.on_timing = linger};

    Error error = {0};
    sinew_model *loaded = NULL;
    Server *server = server_start(&settings, &error);
    require(server && sinew_model_load(model.text, NULL, &loaded, &error) == SINEW_OK &&
                server_take_model(server, loaded, &(sinew_observation){0}, &error),
            "%s", error.message);

    lingering = server;
    int waiting = send_text(&(Served){.port = server->settings.port}, ENDLESS "}");
    while (lingering)
        usleep(1000);
    server_free(server);
    expect_openai_error(openai_receive(waiting), 503, NULL, "stopping");
    sinew_model_free(loaded);
}

static int start(void **state)
{
    (void)state;
    model = write_scripted_model("tick", (const char *[]){"tick", "tock", "tick", NULL});
    return 0;
}

static int stop(void **state)
{
    remove_folder(model.text);
    return forget_replies(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_leaves_is_cancelled),
        cmocka_unit_test(a_slow_reader_blocks_nobody_and_loses_nothing),
        cmocka_unit_test(stopping_tells_every_client),
        cmocka_unit_test(a_long_operation_does_not_cost_a_client_the_reason),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
