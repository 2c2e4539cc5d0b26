/* A life is the time for which a link has one handle in one DSP process.
 *
 * All links of a program share that process, and FastRPC starts another only when every handle is
 * closed. So the link that finds it dead ends the generation, and with it every link's life.
 *
 * Any call to FastRPC may block on a DSP that does not answer, so couriers make them all. */
#include "backend/hexagon/link_state.h"

static const double WATCH_SECONDS = 0.005;

/* For a call that runs no commands. */
static const double LEAST_PATIENCE_SECONDS = 10;

static void forget_life(Link *link)
{
    for (Mapping *mapping = link->mappings; mapping; mapping = mapping->next)
        mapping_forget_life(mapping);
    link->is_alive = false;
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
static bool await(const Link *link, const Watch *watch, Errand *errand)
{
    uint32_t last_beat = 0;
    double silence = 0;
    while (!courier_wait(link->courier, WATCH_SECONDS, errand)) {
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

/* Whether the last session has closed in time. If not, its courier stays behind to finish. */
static bool await_closing(const Link *link, Error *error)
{
    Courier *closer = NULL;
    if (generation_needs_closer()) {
        closer = courier_create(&link->rpc, error);
        if (!closer)
            return false;
        courier_send(closer, &(Errand){.kind = ERRAND_CLOSE_SESSION});
    }

    bool is_ready = generation_is_ready();
    for (size_t looks = 0; !is_ready && (double)looks * WATCH_SECONDS < link->timeout_seconds;
         looks++) {
        generation_pause(WATCH_SECONDS);
        is_ready = generation_is_ready();
    }
    courier_dismiss(closer);
    return is_ready || fail(error, SINEW_DEVICE_FAILED,
                            "the NPU is stuck: its failed process has not ended after another %g "
                            "seconds; try again later, or restart the DSP",
                            link->timeout_seconds);
}

/* Returns whether the process is gone. */
static bool end_generation(Link *link, Ending ending)
{
    generation_end(link->generation, ending);
    forget_life(link);
    Error ignored = {0};
    return await_closing(link, &ignored);
}

static bool fail_for_another(Error *error)
{
    return fail(error, SINEW_DEVICE_FAILED, "the NPU died, and was restarted for another model");
}

bool life_send(Link *link, Errand *errand, const Watch *watch, Error *error)
{
    errand->generation = link->generation;
    errand->handle = link->handle;
    courier_send(link->courier, errand);
    if (!await(link, watch, errand)) {
        courier_dismiss(link->courier);
        link->courier = NULL;
        bool is_gone = end_generation(link, ENDED_BY_HANG);
        return fail(error, SINEW_DEVICE_FAILED,
                    "the NPU hung: it gave no sign of life for %g seconds, and %s",
                    patience(link, watch), is_gone ? "was stopped" : "is still stuck");
    }
    if (!errand->is_too_late)
        return true;

    forget_life(link);
    return fail_for_another(error);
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

    Errand errand = {.kind = ERRAND_INVOKE, .method = method, .request = request};
    if (!life_send(link, &errand, watch, error))
        return false;
    if (errand.code) {
        end_generation(link,
                       fastrpc_is_void_handle(errand.code) ? ENDED_ELSEWHERE : ENDED_BY_DEATH);
        return fail(error, SINEW_DEVICE_FAILED, "the NPU died (%s)",
                    fastrpc_explain(errand.code).text);
    }

    /* While a session closes, FastRPC reports success for calls that it has dropped. */
    *reply = errand.reply;
    if (reply->serial != request.serial || reply->status == REPLY_OTHER_OWNER) {
        end_generation(link, ENDED_ELSEWHERE);
        return fail_for_another(error);
    }
    return true;
}

/* For an errand that needs no handle. */
static bool send_in_newest_generation(Link *link, Errand *errand, Error *error)
{
    /* Read before the wait, so that a link never holds a generation that is not ready. */
    link->generation = generation_now();
    if (!await_closing(link, error))
        return false;

    if (!link->courier)
        link->courier = courier_create(&link->rpc, error);
    return link->courier && life_send(link, errand, NULL, error);
}

static bool judge(const Errand *errand, Error *error)
{
    return !errand->code || fail(error, errand->error.status, "%s", errand->error.message);
}

bool life_find_chip(Link *link, Chip *chip, Error *error)
{
    Errand errand = {.kind = ERRAND_FIND_CHIP};
    bool is_found = send_in_newest_generation(link, &errand, error) && judge(&errand, error);
    *chip = errand.chip;
    return is_found;
}

static bool open_handle(Link *link, Error *error)
{
    const Errand opening = {.kind = ERRAND_OPEN, .program_version = link->info.program_version};
    Errand errand = opening;
    if (!send_in_newest_generation(link, &errand, error))
        return false;

    /* The handles of idle links can keep a dead process's session open. */
    if (fastrpc_is_dead_session(errand.code)) {
        generation_end(link->generation, ENDED_BY_DEATH);
        errand = opening;
        if (!send_in_newest_generation(link, &errand, error))
            return false;
    }
    link->handle = errand.handle;
    return judge(&errand, error);
}

bool life_begin(Link *link, Error *error)
{
    if (!open_handle(link, error))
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
    Errand vote = {.kind = ERRAND_VOTE};
    if (!life_send(link, &vote, NULL, error))
        return false;

    link->info.has_latency_vote = !vote.code;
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
    if (link->is_alive && link->generation == generation_now())
        return true;

    forget_life(link);
    Error cause = {0};
    if (life_begin(link, &cause) && life_start_threads(link, &cause))
        return true;

    life_end(link);
    return fail(error, SINEW_DEVICE_FAILED, "the NPU died, and does not start again: %s",
                cause.message);
}

void life_end(Link *link)
{
    /* The greeting finds a dead process, whose whole session must be closed. */
    Error ignored = {0};
    Reply reply;
    if (!link->is_alive || !life_call(link, METHOD_GREET, (Request){0}, NULL, &reply, &ignored))
        return;

    life_send(link, &(Errand){.kind = ERRAND_CLOSE}, NULL, &ignored);
    forget_life(link);
}
