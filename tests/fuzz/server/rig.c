#include "fuzz/server/rig.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "answer/toolset.h"
#include "server/monitor/pictures.h"
#include "server/monitor/snapshot.h"
#include "server/monitor/status.h"
#include "server/wire/grpc.h"
#include "server/wire/http.h"
#include "server/wire/memory_file.h"
#include "server/wire/strict_json.h"

enum {
    MOST_RIGS = 4,
    CONTEXT_TOKENS = 160,
    INPUTS_BETWEEN_ASKING = 16
};

static Rig rigs[MOST_RIGS];

/* ---- Replies ---- */

Answer answer_of(const void *bytes, size_t size)
{
    Answer answer = {.size = smaller(size, sizeof answer.bytes)};
    memcpy(answer.bytes, bytes, answer.size);
    return answer;
}

Answer answer_of_actions(const float *values, size_t count)
{
    require(count > 0, "a reply has neither actions nor an error");
    for (size_t i = 0; i < count; i++)
        require(isfinite(values[i]), "value %zu of a reply is %g", i, (double)values[i]);
    return answer_of(values, count * sizeof *values);
}

void check_text(const void *bytes, size_t size)
{
    require(size > 0 && text_valid_length((Text){bytes, size}) == size,
            "a text is empty, or is not UTF-8: %.*s", (int)size, (const char *)bytes);
}

/* Judges and drops the server's lines, and passes on any other, such as a failure's. */
static ssize_t take_log(void *context, const char *line, size_t size)
{
    static const char warning[] = "sinew: warning: ";
    (void)context;
    if (!isdigit((unsigned char)line[0]) &&
        strncmp(line, warning, smaller(size, strlen(warning))) != 0)
        return write(STDERR_FILENO, line, size);

    check_text(line, size);
    for (size_t i = 0; i + 1 < size; i++)
        require(!iscntrl((unsigned char)line[i]), "the log has a control code");
    return (ssize_t)size;
}

static void check_monitor(const Rig *rig, bool has_predicted)
{
    Error error = {0};
    MemoryFile status;
    require(memory_file_open(&status), "out of memory");
    status_write(rig->server, status.file);
    memory_file_close(&status, &error);
    check_text(status.bytes, status.size);
    json_object_put(parse_given_json(status.bytes, JSON_OBJECT, "the status", &error));
    require(!failed(&error), "%s: %s", error.message, status.bytes);
    free(status.bytes);

    for (size_t camera = 0; has_predicted && camera < rig->info->camera_count; camera++) {
        size_t size;
        Error refusal = {0};
        uint8_t *picture = camera_picture(rig->server, camera, &size, &refusal);
        check_outcome(picture, &refusal);
        free(picture);
    }
}

/* ---- Connections ---- */

static void *run_grpc(void *client)
{
    grpc_run(client);
    close(((Client *)client)->socket);
    return NULL;
}

int rig_connect(Rig *rig)
{
    int ends[2];
    Error error = {0};
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "cannot make sockets");
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    if (rig->server->http) {
        require(http_adopt(rig->server->http, ends[1]), "the connection was not taken");
        return ends[0];
    }

    rig->grpc_client = client_create(rig->server, ends[1], &error);
    require(rig->grpc_client &&
                pthread_create(&rig->grpc_thread, NULL, run_grpc, rig->grpc_client) == 0,
            "the connection was not taken");
    return ends[0];
}

Answer play_over_zeromq(Rig *rig, const Messages *messages,
                        Answer (*judge)(const Rig *rig, ZeromqReply reply))
{
    Answer answer = {0};
    Error error = {0};
    Client *client = client_create(rig->server, NO_SOCKET, &error);
    require(client, "%s", error.message);
    for (const PackedBytes *item = messages->items; item < messages->items + messages->count;
         item++) {
        /* So that ASan sees where it ends. */
        uint8_t *copy = malloc(item->size);
        require(copy, "out of memory");
        memcpy(copy, item->bytes, item->size);

        Request request = request_begin(client, "request");
        ZeromqReply reply = rig->server->protocol->answer(&request, copy, item->size);
        request_end(&request);
        require(reply.bytes, "there is no reply");
        answer = judge(rig, reply);
        require(answer.size == 0 || !failed(&request.error), "a failed request got actions");
        free(reply.bytes);
        free(copy);
    }
    client_close(client);
    return answer;
}

/* A place that is never given back shows as a hang. */
void rig_await_rest(Rig *rig)
{
    if (rig->grpc_client)
        pthread_join(rig->grpc_thread, NULL);
    client_close(rig->grpc_client);
    rig->grpc_client = NULL;
    while (atomic_load(&rig->server->connections) > 0)
        usleep(20);

    JobCounts jobs = engine_job_counts(rig->server->engine);
    require(jobs.waiting + jobs.running == 0, "a job has outlived its client");
    require(atomic_load(&rig->server->decoded_pixels) == 0, "pixels have outlived their request");
}

/* ---- Rigs ---- */

static void make_observation(Rig *rig)
{
    static const uint8_t pixels[4 * 3 * 3] = "twelve pixels, of three colours each";
    const sinew_model_info *info = rig->info;
    sinew_observation *o = &rig->observation;
    *o = (sinew_observation){.size = sizeof *o,
                             .frames = rig->frames,
                             .state = info->typical_state,
                             .state_size = info->state_size,
                             .environment_state = info->typical_environment_state,
                             .environment_state_size = info->environment_state_size,
                             .task = info->needs_task ? "go" : NULL};
    for (size_t i = 0; i < info->camera_count && o->frame_count < MAX_FRAMES; i++)
        if (!info->cameras[i]->is_optional)
            rig->frames[o->frame_count++] =
                (sinew_frame){info->cameras[i]->name, pixels, 4, 3, 0, SINEW_PIXELS_RGB};
}

static void start_server(Rig *rig, RigPlan plan)
{
    static const sinew_load_options load = {.size = sizeof load, .threads = 1};
    ServerSettings settings = default_server_settings();
    settings.protocol = plan.protocol;
    settings.api_key = plan.api_key;
    settings.guides_seams = plan.guides_seams;
    settings.model_name = settings.model_path = rig->folder.text;
    settings.load = &load;
    settings.session.threads = 1;
    settings.session.context_length = plan.protocol == PROTOCOL_OPENAI ? CONTEXT_TOKENS : 0;
    settings.has_seed = plan.protocol == PROTOCOL_OPENAI;

    Error error = {0};
    require(sinew_model_load(rig->folder.text, &load, &rig->model, &error) == SINEW_OK, "%s",
            error.message);
    rig->info = sinew_model_describe(rig->model);
    make_observation(rig);

    Server *server = rig->server = server_create(&settings, &error);
    require(server, "%s", error.message);
    if (server->protocol->route || server->protocol->converse)
        server->http = http_start(server, NO_SOCKET, server->protocol, &error);
    require(!failed(&error) && server_take_model(server, rig->model, &rig->observation, &error),
            "%s", error.message);
}

static Answer ask_well(Rig *rig)
{
    Messages good = messages_of(rig->good.bytes, rig->good.size);
    Answer answer = WIRE_TARGET.ask ? WIRE_TARGET.ask(rig) : WIRE_TARGET.play(rig, &good);
    rig_await_rest(rig);
    return answer;
}

static void remove_fixtures(void)
{
    for (Rig *rig = rigs; rig < rigs + MOST_RIGS; rig++)
        if (rig->fixture)
            fixture_close(rig->fixture);
}

void open_rigs(void)
{
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take_log});
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    atexit(remove_fixtures);
    require(WIRE_TARGET.plan_count <= MOST_RIGS, "there are too many servers");
    for (size_t i = 0; i < WIRE_TARGET.plan_count; i++) {
        Rig *rig = &rigs[i];
        rig->number = (uint8_t)i;
        rig->folder = path_format(SOURCE_DIR "/%s", WIRE_TARGET.plans[i].model);
        if (is_file(path_format("%s/recording.safetensors", rig->folder.text).text)) {
            rig->fixture = fixture_open_folder(rig->folder.text);
            rig->folder = rig->fixture->folder;
        }

        start_server(rig, WIRE_TARGET.plans[i]);
        rig->good = script_begin(rig);
        WIRE_TARGET.write_good(rig, &rig->good);
        rig->expected = ask_well(rig);
        require(rig->expected.size > 0, "%s refuses the good request: %s", rig->folder.text,
                snapshot_glimpse(rig->server->snapshot).traffic.failure.error.message);
    }
}

void write_wire_seeds(void)
{
    open_rigs();
    for (const Rig *rig = rigs; rig < rigs + WIRE_TARGET.plan_count; rig++) {
        seed_bytes(rig->good.bytes, rig->good.size);
        WIRE_TARGET.write_seeds(rig);
    }
}

/* Policies' predictions, whatever came of them, and answers of either kind of model. */
static uint64_t count_work(const Rig *rig)
{
    Glimpse seen = snapshot_glimpse(rig->server->snapshot);
    uint64_t count = seen.record->number + seen.traffic.answers;
    snapshot_release(rig->server->snapshot);
    return count;
}

/* libFuzzer's timer, which starts after set_up, would fail the clients' reads. */
static void restart_after_alarms(void)
{
    struct sigaction action;
    sigaction(SIGALRM, NULL, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(SIGALRM, &action, NULL);
}

int fuzz_wire(const uint8_t *data, size_t size)
{
    restart_after_alarms();
    if (size == 0)
        return 0;

    Rig *rig = &rigs[data[0] % WIRE_TARGET.plan_count];
    Messages messages = messages_of(data, size);
    uint64_t work = count_work(rig);
    WIRE_TARGET.play(rig, &messages);
    rig_await_rest(rig);
    bool has_worked = count_work(rig) > work;
    check_monitor(rig, has_worked);

    /* A prediction costs as much as dozens of refusals, and harm that lasts is still found. */
    if (rig->input_count++ % INPUTS_BETWEEN_ASKING != 0 && !has_worked)
        return 0;

    Answer answer = ask_well(rig);
    require(answer.size == rig->expected.size &&
                memcmp(answer.bytes, rig->expected.bytes, answer.size) == 0,
            "the good request now gets %s", answer.size ? "another answer" : "no answer");
    return 0;
}
