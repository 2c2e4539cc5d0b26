/* The program's one export. Each handle has its own threads and mappings, and shares nothing. */
#include "skel/firmware.h"
#include "skel/run.h"

/* FastRPC's codes, as the DSP spells them. */
#define NO_MEMORY ((int)0x80000402)
#define BAD_ARGUMENT ((int)0x8000040e)

enum {
    TURBO_CORNER = 6,
    WAKE_MICROSECONDS = 100
};

typedef struct {
    uint32_t owner[2];
    Crew *crew;
    Attachment *attachments;
    bool has_power_vote;
} Client;

static bool vote_for_power(Client *client, bool is_wanted)
{
    /* Zeros withdraw the vote. */
    PowerRequest request = {.type = POWER_DCVS_V2,
                            .scales_clock = !is_wanted,
                            .sets_latency = is_wanted,
                            .latency_microseconds = WAKE_MICROSECONDS,
                            .sets_corners = 1,
                            .target_corner = is_wanted ? TURBO_CORNER : 0};
    return HAP_power_set && HAP_power_set(client, &request) == 0;
}

static int open_client(uint64_t *handle)
{
    Client *client = malloc(sizeof *client);
    if (!client)
        return NO_MEMORY;

    *client = (Client){0};
    *handle = (uintptr_t)client;
    return 0;
}

static Client *client_of(uint64_t handle)
{
    return (Client *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static void close_client(Client *client)
{
    crew_free(client->crew);
    while (client->attachments) {
        const Attachment *first = client->attachments;
        detach(&client->attachments, (Stretch){.descriptor = first->descriptor});
    }

    if (client->has_power_vote)
        vote_for_power(client, false);
    if (client->has_power_vote && HAP_power_destroy)
        HAP_power_destroy(client);
    free(client);
}

static uint32_t hardware_threads(void)
{
    uint32_t count = 0;
    bool is_known = qurt_sysenv_get_max_hw_threads && qurt_sysenv_get_max_hw_threads(&count) == 0;
    return is_known ? count : 0;
}

static uint32_t start(Client *client, uint32_t threads, Reply *reply)
{
    if (client->crew)
        return DSP_BAD_CALL;

    client->crew = crew_create(threads);
    if (!client->crew)
        return REPLY_NO_RESOURCES;

    client->has_power_vote = vote_for_power(client, true);
    reply->has_power_vote = client->has_power_vote;
    return DSP_OK;
}

static uint32_t answer(Client *client, uint32_t method, const Request *request, Reply *reply)
{
    if (method == METHOD_GREET && !client->owner[0] && !client->owner[1]) {
        client->owner[0] = request->owner[0];
        client->owner[1] = request->owner[1];
    }
    if (client->owner[0] != request->owner[0] || client->owner[1] != request->owner[1])
        return REPLY_OTHER_OWNER;

    switch (method) {
    case METHOD_GREET:
        reply->hardware_threads = hardware_threads();
        return DSP_OK;
    case METHOD_START:
        return start(client, request->threads, reply);
    case METHOD_ATTACH:
        return attach(&client->attachments, request->attached);
    case METHOD_DETACH:
        return detach(&client->attachments, request->detached);
    case METHOD_RUN:
        return run_request(client->crew, client->attachments, request, reply);
    default:
        return DSP_BAD_CALL;
    }
}

static int invoke(Client *client, uint32_t method, const RemoteArgument *arguments)
{
    size_t preamble = 2 * sizeof(uint32_t);
    if (!client || arguments[0].buffer.size < preamble || arguments[1].buffer.size < preamble)
        return BAD_ARGUMENT;

    /* A host of another version learns ours, and nothing more. */
    const Request *request = arguments[0].buffer.bytes;
    Reply *reply = arguments[1].buffer.bytes;
    reply->version = WIRE_VERSION;
    reply->serial = request->serial;
    if (request->version != WIRE_VERSION)
        return 0;
    if (arguments[0].buffer.size != sizeof *request || arguments[1].buffer.size != sizeof *reply)
        return BAD_ARGUMENT;

    *reply = (Reply){.version = WIRE_VERSION, .serial = request->serial};
    reply->status = answer(client, method, request, reply);
    return 0;
}

__attribute__((visibility("default"))) EntryPoint sinew_skel_handle_invoke;

int sinew_skel_handle_invoke(uint64_t handle, uint32_t scalars, RemoteArgument *arguments)
{
    uint32_t method = scalars >> METHOD_SHIFT & 0x1f;
    uint32_t counts = scalars & ((1U << METHOD_SHIFT) - 1);
    if (method == METHOD_OPEN && counts == OPEN_ARGUMENTS)
        return open_client(&arguments[2].handle);

    if (method == METHOD_CLOSE && counts == CLOSE_ARGUMENTS && arguments[0].handle) {
        close_client(client_of(arguments[0].handle));
        return 0;
    }
    return counts == REQUEST_AND_REPLY ? invoke(client_of(handle), method, arguments)
                                       : BAD_ARGUMENT;
}
