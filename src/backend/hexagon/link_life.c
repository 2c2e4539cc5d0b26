/* A life is the time for which a link has one handle in one DSP process.
 *
 * All links of a program share that process, and FastRPC starts another only when every handle is
 * closed. So the link that finds it dead closes the whole session. The other links then hold
 * handles that are void, or that FastRPC has given out again; each request names its owner, so that
 * the DSP can tell. */
#include "backend/hexagon/link_state.h"

static const double WATCH_SECONDS = 0.005;

/* For a call that runs no commands, and for a killed call to return. */
static const double LEAST_PATIENCE_SECONDS = 10;

static void forget_life(Link *link)
{
    for (Mapping *mapping = link->mappings; mapping; mapping = mapping->next)
        mapping_forget_life(link, mapping);
    link->is_alive = false;
    link->life++;
}

static void pass_on_cancellation(const Link *link, const Watch *watch)
{
    if (!watch->is_cancelled || !atomic_load(watch->is_cancelled))
        return;

    *(volatile uint32_t *)(watch->header + CANCEL_OFFSET) = link->serial;
    host_clean(link, watch->header + CANCEL_OFFSET, VECTOR_BYTES, REGION_NONE);
}

static uint32_t heartbeat(const Link *link, const Watch *watch)
{
    host_invalidate(link, watch->header + HEARTBEAT_OFFSET, VECTOR_BYTES, REGION_NONE);
    return *(const volatile uint32_t *)(watch->header + HEARTBEAT_OFFSET);
}

static double patience(const Link *link, const Watch *watch)
{
    bool is_brief = link->timeout_seconds < LEAST_PATIENCE_SECONDS;
    return !watch && is_brief ? LEAST_PATIENCE_SECONDS : link->timeout_seconds;
}

/* False if the DSP has hung. It counts looks, not the clock, as the program may be suspended. */
static bool await(const Link *link, const Watch *watch, int *code, Reply *reply)
{
    uint32_t last_beat = 0;
    double silence = 0;
    while (!courier_wait(link->courier, WATCH_SECONDS, code, reply)) {
        uint32_t beat = watch ? heartbeat(link, watch) : 0;
        if (watch)
            pass_on_cancellation(link, watch);

        silence = beat == last_beat ? silence + WATCH_SECONDS : 0;
        last_beat = beat;
        if (silence > patience(link, watch))
            return false;
    }
    return true;
}

static void end_hung_life(Link *link)
{
    /* Not every driver can kill, but closing the session also asks the process to exit. */
    fastrpc_kill(&link->rpc);
    fastrpc_close_session(&link->rpc);

    int code;
    Reply reply;
    if (!courier_wait(link->courier, LEAST_PATIENCE_SECONDS, &code, &reply)) {
        courier_dismiss(link->courier);
        link->courier = NULL;
    }
    forget_life(link);
}

static void end_dead_life(Link *link, int code)
{
    /* Another link may have closed the session already, and have a sound process in a new one. */
    if (!fastrpc_is_void_handle(code))
        fastrpc_close_session(&link->rpc);
    forget_life(link);
}

bool life_call(Link *link, Method method, Request request, const Watch *watch, Reply *reply,
               Error *error)
{
    /* 0 is what a new header holds, and an unwritten reply. */
    link->serial = link->serial % UINT32_MAX + 1;
    request.version = WIRE_VERSION;
    request.serial = link->serial;
    request.owner[0] = (uint32_t)(uintptr_t)link;
    request.owner[1] = (uint32_t)((uint64_t)(uintptr_t)link >> 32);
    courier_send(link->courier, link->handle, method, &request);

    int code;
    if (!await(link, watch, &code, reply)) {
        end_hung_life(link);
        return fail(error, SINEW_DEVICE_FAILED,
                    "the NPU hung: it gave no sign of life for %g seconds, and was stopped",
                    patience(link, watch));
    }
    if (code) {
        end_dead_life(link, code);
        return fail(error, SINEW_DEVICE_FAILED, "the NPU died (%s)", fastrpc_explain(code).text);
    }

    /* While a session closes, FastRPC reports success for calls that it has dropped. */
    if (reply->serial != request.serial || reply->status == REPLY_OTHER_OWNER) {
        forget_life(link);
        return fail(error, SINEW_DEVICE_FAILED,
                    "the NPU died, and was restarted for another model");
    }
    return true;
}

bool life_begin(Link *link, Error *error)
{
    if (!link->courier)
        link->courier = courier_create(&link->rpc, error);
    if (!link->courier ||
        !fastrpc_open(&link->rpc, link->info.program_version, &link->handle, error))
        return false;

    link->is_alive = true;
    Reply reply;
    if (!life_call(link, METHOD_GREET, (Request){0}, NULL, &reply, error))
        return false;
    if (reply.version != WIRE_VERSION)
        return fail(error, SINEW_UNSUPPORTED,
                    "libsinew_v%u_skel.so is from another version of sinew: it speaks 0x%x, not "
                    "0x%x; `make hexagon` builds the right one",
                    link->info.program_version, reply.version, (unsigned)WIRE_VERSION);

    link->info.hardware_threads = reply.hardware_threads;
    link->info.has_latency_vote = fastrpc_vote_for_latency(&link->rpc, link->handle);
    return true;
}

bool life_start_threads(Link *link, Error *error)
{
    Reply reply;
    Request request = {.threads = (uint32_t)link->info.threads};
    if (!life_call(link, METHOD_START, request, NULL, &reply, error))
        return false;
    if (reply.status != DSP_OK)
        return fail(error, SINEW_OUT_OF_MEMORY, "the NPU cannot start %zu threads",
                    link->info.threads);

    link->info.has_power_vote = reply.has_power_vote;
    return true;
}

bool life_ensure(Link *link, Error *error)
{
    if (link->is_alive)
        return true;

    Error cause = {0};
    if (life_begin(link, &cause) && life_start_threads(link, &cause))
        return true;

    life_end(link);
    return fail(error, SINEW_DEVICE_FAILED, "the NPU died, and does not start again: %s",
                cause.message);
}

void life_end(Link *link)
{
    /* The greeting shows that the handle is still ours to close. */
    Error ignored = {0};
    Reply reply;
    if (!link->is_alive || !life_call(link, METHOD_GREET, (Request){0}, NULL, &reply, &ignored))
        return;

    forget_life(link);
    link->rpc.close(link->handle);
}
