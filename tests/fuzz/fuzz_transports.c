/* HTTP, WebSockets and gRPC from a connection's first byte: access, the upgrade, the monitor's
 * routes, frames and streams. Each message is one write. No input knows the key. */
#include "fuzz/server/rig.h"

#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/clients/lerobot.h"
#include "server/clients/socket_client.h"
#include "server/metrics.h"
#include "server/wire/memory_file.h"

#define KEY "only the good request has this key"
#define MODEL POLICY("act_ensemble_no_images")

static bool speaks_grpc(const Rig *rig)
{
    return rig->server->protocol->service;
}

static double count_successes(const Rig *rig)
{
    Error error = {0};
    MemoryFile metrics;
    require(memory_file_open(&metrics), "out of memory");
    metrics_write(rig->server, metrics.file);
    require(memory_file_close(&metrics, &error), "%s", error.message);
    double count = strtod(strstr(metrics.bytes, OUTCOME("ok")) + strlen(OUTCOME("ok")), NULL);
    free(metrics.bytes);
    return count;
}

/* False once the server has closed its end. */
static bool listen_briefly(int socket, FILE *replies, int milliseconds)
{
    uint8_t bytes[4096];
    if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, milliseconds) <= 0)
        return true;

    ssize_t size = recv(socket, bytes, sizeof bytes, 0);
    return size > 0 && fwrite(bytes, (size_t)size, 1, replies) == 1;
}

/* So that the server reads each write on its own. */
static void await_reading(int socket, FILE *replies)
{
    for (int unread = 1;
         listen_briefly(socket, replies, 0) && ioctl(socket, SIOCOUTQ, &unread) == 0 && unread > 0;)
        usleep(20);
}

/* A refusal may quote a header's name, but never with the end of a line before it. */
static bool has_header(const MemoryFile *replies, const char *name)
{
    Path start = path_format("\r\n%s:", name);
    return memmem(replies->bytes, replies->size, start.text, strlen(start.text));
}

static Answer play(Rig *rig, const Messages *messages)
{
    MemoryFile replies;
    require(memory_file_open(&replies), "out of memory");
    double successes = count_successes(rig);
    int socket = rig_connect(rig);
    for (size_t i = 0; i < messages->count; i++) {
        send(socket, messages->items[i].bytes, messages->items[i].size, MSG_NOSIGNAL);
        await_reading(socket, replies.file);
    }

    shutdown(socket, SHUT_WR);
    while (listen_briefly(socket, replies.file, -1))
        continue;
    close(socket);
    rig_await_rest(rig);

    Error error = {0};
    require(memory_file_close(&replies, &error), "%s", error.message);
    bool was_let_in = count_successes(rig) > successes ||
                      has_header(&replies, "Sec-WebSocket-Accept") ||
                      has_header(&replies, "Content-Security-Policy");
    require(!was_let_in || !rig->server->settings.api_key, "a stranger was let in");
    free(replies.bytes);
    return (Answer){0};
}

static Answer ask(Rig *rig)
{
    const RobotClient *client = speaks_grpc(rig) ? &LEROBOT_CLIENT : &OPENPI_CLIENT;
    void *connection;
    if (speaks_grpc(rig)) {
        Lerobot *robot = connection = malloc(sizeof *robot);
        require(robot, "out of memory");
        *robot = (Lerobot){channel_over(rig_connect(rig)), rig->model, rig->folder.text,
                           .actions_per_chunk = 2};
        robot->channel.metadata[0] = "authorization";
        robot->channel.metadata[1] = "Bearer " KEY;
    } else {
        connection = socket_upgrade(rig_connect(rig), "Authorization: Api-Key " KEY "\r\n");
        socket_read(connection);
    }

    RobotReply reply = robot_ask(client, connection, &rig->observation);
    client->close(connection);
    return answer_of_actions(reply.chunk.values, reply.rows * rig->info->action_size);
}

/* ---- Seeds: what the tests' clients write to a socket that no server reads ---- */

static void add_written(Script *script, int socket)
{
    uint8_t bytes[LONGEST_SCRIPT];
    ssize_t size = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT);
    require(size > 0, "the client wrote nothing");
    script_add(script, bytes, (size_t)size);
}

static void write_calls(Script *script, const int ends[2])
{
    static const char *const paths[] = {LEROBOT_SERVICE "Ready", LEROBOT_SERVICE "GetActions",
                                        LEROBOT_SERVICE "SendObservations", "/a"};
    static const char body[] = "\0\0\0\0\6\x08\3\x12\2N.";
    static const char *const metadata[][2] = {{"authorization", "Basic YTpi"},
                                              {"authorization", "Bearer a"},
                                              {"host", "a"},
                                              {"origin", "http://127.0.0.1"}};
    Channel channel = channel_over(ends[0]);
    Call calls[COUNT_OF(paths)] = {[2] = {.never_ends = true}};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        memcpy(channel.metadata, metadata[i], sizeof channel.metadata);
        call_begin(&channel, &calls[i], paths[i], body, sizeof body - 1);
        add_written(script, ends[1]);
    }
    call_cancel(&channel, &calls[2]);
    add_written(script, ends[1]);
    channel_close(&channel);
}

/* The message is long enough to be read round wslay, from its second write on. */
static void write_frames(const Rig *rig, Script *script, const int ends[2])
{
    Path handshake = socket_handshake("Authorization: Basic YTpi\r\nOrigin: http://127.0.0.1\r\n");
    script_add(script, handshake.text, strlen(handshake.text));

    SocketClient client = {.socket = ends[0]};
    PackedWriter *writer = &client.writer;
    pack_observation(packed_begin(writer), pack_text, "prompt", &rig->observation, 0);
    socket_send_frame(&client, FRAME_BINARY, writer->bytes, 2);
    socket_send_frame(&client, FRAME_FINAL | FRAME_PING, "a", 1);
    socket_send_header(&client, FRAME_FINAL | FRAME_CONTINUATION, writer->size - 2);
    socket_send_part(&client, writer->bytes + 2, 3, 0);
    add_written(script, ends[1]);

    socket_send_part(&client, writer->bytes + 5, writer->size - 5, 3);
    add_written(script, ends[1]);
    socket_send_frame(&client, FRAME_FINAL | FRAME_CLOSE, "\x03\xe8", 2);
    add_written(script, ends[1]);
    free(writer->bytes);
    close(ends[0]);
}

static void write_good(const Rig *rig, Script *script)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "cannot make sockets");
    if (speaks_grpc(rig))
        write_calls(script, ends);
    else
        write_frames(rig, script, ends);
    close(ends[1]);
}

static void write_seeds(const Rig *rig)
{
    static const char *const requests[] = {
        "GET /health HTTP/1.1\r\nHost: [::1]:1\r\n\r\nHEAD /healthz HTTP/1.0\r\n\r\n",
        "GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer a\r\n\r\n",
        "GET /monitor/camera?index=0 HTTP/1.1\r\n\r\nGET /monitor/status HTTP/1.1\r\n\r\n",
        "GET /metrics HTTP/1.1\r\n\r\nGET /monitor/page.js HTTP/1.1\r\nHost: a\r\n\r\n",
        "OPTIONS / HTTP/1.1\r\nHost: 1.2.3.4\r\nOrigin: a://1.2.3.4\r\n"
        "Access-Control-Request-Headers: a\r\n\r\n",
        "POST /%0a HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n" SEPARATOR "{}",
        "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"};
    for (size_t i = 0; i < (speaks_grpc(rig) ? 1 : COUNT_OF(requests)); i++) {
        Script script = script_begin(rig);
        script_add(&script, requests[i], strlen(requests[i]));
        seed_bytes(script.bytes, script.size);
    }
}

static const RigPlan PLANS[] = {{PROTOCOL_OPENPI, .model = MODEL},
                                {PROTOCOL_OPENPI, .model = MODEL, .api_key = KEY},
                                {PROTOCOL_LEROBOT, .model = MODEL},
                                {PROTOCOL_LEROBOT, .model = MODEL, .api_key = KEY}};

static const char *const WORDS[] = {SEPARATOR,
                                    "\r\n",
                                    "Api-Key ",
                                    "Upgrade: websocket\r\n",
                                    "Content-Length: 99999999999\r\n",
                                    "\x82\xff",
                                    "\x89\x80\1\1\1\1",
                                    NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, play, ask};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 300, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
