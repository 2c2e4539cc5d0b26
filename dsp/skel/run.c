#include "skel/run.h"

#include "ops/ops.h"
#include "skel/firmware.h"

enum {
    PULSE_MICROSECONDS = 2000
};

typedef struct {
    const RunRequest *request;
    uint32_t serial;
    Reply *reply;
    Machine machine;
    const Command *commands;
    CommandCost *costs;
    uint8_t *header;
    uint64_t next_pulse;
    DspStatus status;
} Run;

static uint64_t microseconds(void)
{
    return HAP_perf_get_time_us ? HAP_perf_get_time_us() : 0;
}

static uint32_t packets(void)
{
    return sinew_count_packets ? sinew_count_packets() : 0;
}

/* Both start on a cache line, so bytes in common and lines in common are the same thing. */
static bool overlap(Stretch a, Stretch b)
{
    return a.size && b.size && a.descriptor == b.descriptor && a.offset < b.offset + b.size &&
           b.offset < a.offset + a.size;
}

static bool find_regions(Run *run, const Attachment *attachments)
{
    const Stretch *stretches = run->request->regions;
    for (uint32_t role = REGION_WEIGHTS; role < REGION_COUNT; role++) {
        if (!stretches[role].size)
            continue;

        uint8_t *bytes = attached_bytes(attachments, stretches[role]);
        if (!bytes)
            return false;
        for (uint32_t other = REGION_WEIGHTS; other < role; other++)
            if (overlap(stretches[role], stretches[other]))
                return false;
        run->machine.regions[role] = (Memory){bytes, stretches[role].size};
    }
    return true;
}

static void *find_array(Memory region, uint32_t offset, uint32_t count, uint32_t size)
{
    bool fits = region.bytes && offset % sizeof(uint32_t) == 0 &&
                offset + (uint64_t)count * size <= region.size;
    return fits ? region.bytes + offset : NULL;
}

static bool find_lists(Run *run)
{
    const RunRequest *request = run->request;
    Memory inputs = run->machine.regions[REGION_INPUTS];
    run->commands =
        find_array(inputs, request->command_offset, request->command_count, sizeof(Command));
    if (!run->commands)
        return false;

    run->header = inputs.bytes - request->regions[REGION_INPUTS].offset;
    if (request->is_timed)
        run->costs = find_array(run->machine.regions[REGION_OUTPUTS], request->cost_offset,
                                request->command_count, sizeof(CommandCost));
    return !request->is_timed || run->costs;
}

static void maintain(const Run *run, uint32_t roles, void (*step)(const uint8_t *, uint32_t))
{
    uint64_t start = microseconds();
    for (uint32_t role = REGION_WEIGHTS; role < REGION_COUNT; role++)
        if (roles & role_bit(role))
            step(run->machine.regions[role].bytes, run->machine.regions[role].size);
    run->reply->cache_microseconds += (uint32_t)(microseconds() - start);
}

/* Shows the host that the DSP is alive, and learns whether the host has given up. */
static DspStatus pulse(Run *run)
{
    uint64_t now = microseconds();
    if (now && now < run->next_pulse)
        return DSP_OK;
    run->next_pulse = now + PULSE_MICROSECONDS;

    uint32_t beat = (run->serial << 16) + run->reply->command;
    *(volatile uint32_t *)(run->header + HEARTBEAT_OFFSET) = beat;
    cache_flush(run->header + HEARTBEAT_OFFSET, VECTOR_BYTES);
    cache_invalidate(run->header + CANCEL_OFFSET, VECTOR_BYTES);
    uint32_t cancelled = *(const volatile uint32_t *)(run->header + CANCEL_OFFSET);
    return cancelled == run->serial ? DSP_CANCELLED : DSP_OK;
}

static DspStatus run_timed_job(const Run *run, uint32_t first, uint32_t size)
{
    uint64_t start = microseconds();
    uint32_t packets_before = packets();
    DspStatus status = job_run(&run->machine, run->commands + first, size);
    uint32_t spent = packets() - packets_before;
    uint64_t nanoseconds = (microseconds() - start) * 1000;

    run->costs[first] =
        (CommandCost){(uint32_t)nanoseconds, (uint32_t)(nanoseconds >> 32), spent, size};
    for (uint32_t i = 1; i < size; i++)
        run->costs[first + i] = (CommandCost){0};
    return status;
}

static DspStatus run_commands(Run *run)
{
    uint32_t count = run->request->command_count;
    for (uint32_t i = 0; i < count; i++) {
        run->reply->command = i;
        if (!command_is_valid(&run->machine, &run->commands[i]))
            return DSP_BAD_COMMAND;
    }

    DspStatus status = DSP_OK;
    for (uint32_t first = 0; first < count && status == DSP_OK;) {
        uint32_t size = job_size(run->commands + first, count - first);
        run->reply->command = first;
        status = run->costs ? run_timed_job(run, first, size)
                            : job_run(&run->machine, run->commands + first, size);
        if (status == DSP_OK)
            status = pulse(run);
        first += size;
    }
    return status;
}

static void lead(void *argument)
{
    Run *run = argument;

    /* Invalidating, not flushing: no line of the DSP's may land on what the host has written. */
    maintain(run, run->request->stale_roles, cache_invalidate);

    uint64_t start = microseconds();
    run->status = run_commands(run);
    run->reply->compute_microseconds = (uint32_t)(microseconds() - start);

    /* This thread's own vector stores must land before the flush. */
#ifdef __hexagon__
    __asm__ volatile("syncht" ::: "memory");
#endif
    maintain(run, run->request->flushed_roles, cache_flush);
}

DspStatus run_request(Crew *crew, const Attachment *attachments, const Request *request,
                      Reply *reply)
{
    Run run = {
        .request = &request->run, .serial = request->serial, .reply = reply, .machine.crew = crew};
    if (!crew || !find_regions(&run, attachments) || !find_lists(&run))
        return DSP_BAD_CALL;

    crew_lead(crew, lead, &run);
    return run.status;
}
