/* The limits of server/limits.h that no protocol's own test reaches. */
#include "server/clients/groot.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zmq.h>

#include "server/clients/lerobot.h"
#include "server/clients/openai.h"
#include "server/frames.h"
#include "server/limits.h"
#include "server/protocols/lerobot_robot.h"
#include "server/seats.h"
#include "server/wire/memory_file.h"
#include "support/refusal.h"
#include "support/temporary.h"

#define PICKLED(class) "\x80\4clerobot.async_inference.helpers\n" class "\n)\x81}("
#define PUT(file, opcodes) fwrite(opcodes, 1, sizeof(opcodes) - 1, file)

/* In this process, and with no port. */
static sinew_model *demo;
static Client *client;

static int set_up(void **state)
{
    (void)state;
    Error error = {0};
    ServerSettings settings = default_server_settings();
    settings.protocol = PROTOCOL_LEROBOT;
    settings.model_name = settings.model_path = DEMO_POLICY;
    Server *server = server_create(&settings, &error);
    require(server && sinew_model_load(DEMO_POLICY, NULL, &demo, &error) == SINEW_OK, "%s",
            error.message);
    server->model = demo;
    server->info = sinew_model_describe(demo);
    client = client_create(server, NO_SOCKET, &error);
    return client ? 0 : 1;
}

static int tear_down(void **state)
{
    Server *server = client->server;
    client_close(client);
    server_free(server);
    sinew_model_free(demo);
    return forget_replies(state);
}

/* ---- Pictures ---- */

/* A JPEG that claims this size, and ends before its pixels. So "truncated" shows that it was let
 * in, and any other error that it was refused unread. */
static void claim_picture(Request *request, size_t width, size_t height)
{
    size_t size;
    char *file = read_whole_file(SOURCE_DIR "/tests/fixtures/image/baseline.jpg", &size);
    uint8_t *frame = memmem(file, size, "\xff\xc0", 2);
    const char *scan = memmem(file, size, "\xff\xda", 2);
    require(frame && scan, "the JPEG has no frame or no scan");
    memcpy(
        frame + 5,
        (uint8_t[]){(uint8_t)(height >> 8), (uint8_t)height, (uint8_t)(width >> 8), (uint8_t)width},
        4);

    request->error = (Error){0};
    frame_of_file(request, "top", (const uint8_t *)file, (size_t)(scan - file) + 16, false);
    free(file);
}

static void a_file_is_judged_before_it_is_decoded(void **state)
{
    (void)state;
    Request request = request_begin(client, "test");
    claim_picture(&request, 8, MAX_SERVED_SIDE + 1);
    assert_refusal(&request.error, SINEW_BAD_INPUT, "8 x 8193, but a side must be from 1 to 8192");

    request.pixels = MAX_REQUEST_PIXELS - 8 * MAX_SERVED_SIDE;
    claim_picture(&request, 8, MAX_SERVED_SIDE);
    assert_refusal(&request.error, SINEW_BAD_FILE, "truncated");
    claim_picture(&request, 1, 1);
    assert_refusal(&request.error, SINEW_BAD_INPUT, "its limit of 67108864 pixels");
    request_end(&request);
}

static void all_requests_share_one_limit_on_decoded_pixels(void **state)
{
    (void)state;
    atomic_size_t *shared = &client->server->decoded_pixels;
    assert_int_equal(atomic_exchange(shared, MAX_DECODED_PIXELS - 64), 0);
    Request first = request_begin(client, "test");
    Request second = request_begin(client, "test");
    claim_picture(&first, 8, 8);
    assert_refusal(&first.error, SINEW_BAD_FILE, "truncated");
    claim_picture(&second, 1, 1);
    assert_refusal(&second.error, SINEW_OUT_OF_MEMORY, "more than 268435456 decoded pixels");

    request_end(&first);
    claim_picture(&second, 8, 8);
    assert_refusal(&second.error, SINEW_BAD_FILE, "truncated");
    request_end(&second);
    assert_int_equal(atomic_exchange(shared, 0), MAX_DECODED_PIXELS - 64);
}

static void a_policy_that_does_not_resize_has_a_smaller_side(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    Server server = {default_server_settings(), .model = model,
                     .info = sinew_model_describe(model)};
    Job job = {&(Client){.server = &server}, .frame_width = 1,
               .frame_height = MAX_UNRESIZED_SIDE + 1};
    Error error = {0};
    assert_null(take_seat(&(Seats){0}, &job, &error));
    assert_refusal(&error, SINEW_BAD_INPUT, "a side may be at most 2048");
    sinew_model_free(model);
}

/* ---- LeRobot's pickles ---- */

static void put_name(FILE *file, size_t number, size_t length)
{
    fputc('X', file);
    fwrite(&length, sizeof(uint32_t), 1, file);
    fprintf(file, "%0*zu", (int)length, number);
}

static ProtobufBytes end_pickle(MemoryFile *pickle, Request *request)
{
    PUT(pickle->file, "ub.");
    require(memory_file_close(pickle, &request->error) &&
                region_adopt(&request->region, pickle->bytes, &request->error),
            "out of memory");
    return (ProtobufBytes){(const uint8_t *)pickle->bytes, pickle->size};
}

/* Those that pass the limits are refused for what they lack. */
static void expect_features_refused(size_t count, size_t length, const char *dtype,
                                    const char *cause)
{
    MemoryFile pickle;
    assert_true(memory_file_open(&pickle));
    PUT(pickle.file, PICKLED("RemotePolicyConfig") "\x8c\x10lerobot_features}(");
    for (size_t i = 0; i < count; i++) {
        put_name(pickle.file, i, length);
        fprintf(pickle.file, "}\x8c\5dtype\x8c\5%.5ss", dtype);
    }
    PUT(pickle.file, "u");

    Request request = request_begin(client, "test");
    assert_false(read_robot(&request, end_pickle(&pickle, &request), &(RobotSetup){0}));
    require(strstr(request.error.message, cause), "no '%s' in: %s", cause, request.error.message);
    request_end(&request);
}

static void a_robots_description_is_limited(void **state)
{
    (void)state;
    expect_features_refused(MAX_KEYS, 3, "int64", "policy_type is missing");
    expect_features_refused(MAX_KEYS + 1, 3, "int64", "lerobot_features may have at most 256 keys");
    expect_features_refused(MAX_REQUEST_FRAMES, MAX_PICKLED_NAME_BYTES, "image", "policy_type is");
    expect_features_refused(1, MAX_PICKLED_NAME_BYTES + 1, "image", "1025 bytes, but the most is");
    expect_features_refused(MAX_REQUEST_FRAMES + 1, 3, "image", "at most 32 cameras");
    expect_features_refused(MAX_PICKLED_ITEMS / 4, 4, "int64", "16384");
}

static void put_scalar(FILE *file, const char *dtype, const void *bytes)
{
    fprintf(file, "cnumpy.core.multiarray\nscalar\ncnumpy\ndtype\n\x8c\2%s\x85R", dtype);
    PUT(file, "K\3\x8c\1<\x86"
              "bC\x08");
    fwrite(bytes, sizeof(double), 1, file);
    PUT(file, "\x86R");
}

static Error read_moment(Moment sent, Moment *read)
{
    MemoryFile pickle;
    assert_true(memory_file_open(&pickle));
    PUT(pickle.file, PICKLED("TimedObservation") "\x8c\x0bobservation}\x8c\x09timestamp");
    put_scalar(pickle.file, "f8", &sent.timestamp);
    PUT(pickle.file, "\x8c\x08timestep");
    put_scalar(pickle.file, "i8", &sent.timestep);

    Request request = request_begin(client, "test");
    TimedObservation timed = {0};
    read_observation(&request, &(RobotSetup){0}, end_pickle(&pickle, &request), &timed);
    request_end(&request);
    *read = timed.moment;
    return request.error;
}

/* The reply's times are counted from it. */
static void a_moment_is_exact_and_finite(void **state)
{
    (void)state;
    Moment moment;
    Error error = read_moment((Moment){1800000000.25, (1 << 24) + 1}, &moment);
    require(!failed(&error), "%s", error.message);
    assert_true(moment.timestamp == 1800000000.25);
    assert_int_equal(moment.timestep, (1 << 24) + 1);

    const double wrong[] = {NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        error = read_moment((Moment){wrong[i], 0}, &moment);
        assert_refusal(&error, SINEW_BAD_INPUT, "the timestamp is not finite");
    }
}

/* ---- Through a port ---- */

/* This client has not read the server's settings yet, and so does not hold back. */
static void a_connection_has_only_so_many_open_calls(void **state)
{
    (void)state;
    Served served = serve(DEMO_POLICY, "lerobot", COMMAND(NULL));
    Channel channel = channel_open(served.port);
    Call calls[MAX_OPEN_REQUESTS + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i].never_ends = true;
        call_begin(&channel, &calls[i], LEROBOT_SERVICE "GetActions", "", 1);
    }

    call_await(&channel, &calls[MAX_OPEN_REQUESTS]);
    for (size_t i = 0; i < MAX_OPEN_REQUESTS; i++)
        assert_false(calls[i].has_ended);
    channel_close(&channel);
    stop_serving(served);
}

static void a_modality_has_only_so_many_keys(void **state)
{
    (void)state;
    Served served = serve(DEMO_POLICY, "groot", COMMAND(NULL));
    GrootPeer peer = groot_dial(&served, ZMQ_REQ);
    for (size_t count = MAX_KEYS; count <= MAX_KEYS + 1; count++) {
        char json[16 * MAX_KEYS];
        char *end = stpcpy(json, "{'data': {'state': {");
        for (size_t i = 0; i < count; i++)
            end += sprintf(end, "%s'%zu': 1", i > 0 ? ", " : "", i);
        stpcpy(end, "}}}");
        expect_groot_reply(&peer, json, count > MAX_KEYS ? "at most 256 keys" : "the client sent");
    }
    groot_hang_up(peer);
    stop_serving(served);
}

/* The server may refuse before it has read everything. */
static long status_after(const Served *served, const char *start, size_t filling, const char *end)
{
    char *bytes = malloc(strlen(start) + filling + strlen(end) + 1);
    require(bytes, "out of memory");
    char *rest = (char *)memset(stpcpy(bytes, start), 'a', filling) + filling;
    int socket = dial(served->port);
    send(socket, bytes, (size_t)(stpcpy(rest, end) - bytes), MSG_NOSIGNAL);
    free(bytes);

    char line[sizeof "HTTP/1.1 200"] = "";
    recv(socket, line, sizeof line - 1, MSG_WAITALL);
    close(socket);
    return strtol(line + strlen("HTTP/1.1"), NULL, 10);
}

static void headers_chunks_and_stop_texts_are_limited(void **state)
{
    static const char header[] = "GET /health HTTP/1.1\r\nCookie: a=";
    (void)state;
    Served served = serve(CALLER, "openai", COMMAND("--threads", "1", "--context", "200"));
    assert_int_equal(status_after(&served, header, MAX_HEADER_BYTES / 8, "\r\n\r\n"), 200);
    assert_int_equal(status_after(&served, header, MAX_HEADER_BYTES, "\r\n\r\n"), 431);

    Path chunked = path_format("POST " CHAT " HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n",
                               MAX_MESSAGE_BYTES + 1);
    assert_int_equal(status_after(&served, chunked.text, MAX_MESSAGE_BYTES + 1, "\r\n0\r\n\r\n"),
                     413);

    openai_ask(&served, COMPLETIONS, "{'prompt': 'a', 'stop': '%0*d'}", MAX_STOP_BYTES, 0);
    Path body = path_format("{'prompt': 'a', 'stop': '%0*d'}", MAX_STOP_BYTES + 1, 0);
    expect_openai_error(openai_post(&served, COMPLETIONS, body.text), 400, "stop", "1 to 1024");
    stop_serving(served);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_judged_before_it_is_decoded),
        cmocka_unit_test(all_requests_share_one_limit_on_decoded_pixels),
        FIXTURE_TEST(a_policy_that_does_not_resize_has_a_smaller_side, "act_basic"),
        cmocka_unit_test(a_robots_description_is_limited),
        cmocka_unit_test(a_moment_is_exact_and_finite),
        cmocka_unit_test(a_connection_has_only_so_many_open_calls),
        cmocka_unit_test(a_modality_has_only_so_many_keys),
        cmocka_unit_test(headers_chunks_and_stop_texts_are_limited),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
