/* One call, and the cache maintenance that each role needs for it:
 *
 *              host, before    DSP, before         DSP, after    host, after
 *   weights    clean once      invalidate once a life
 *   inputs     clean           invalidate
 *   outputs                                        flush         invalidate
 *
 * Flushing everything gives every region all four steps. Scratch survives that, as each call ends
 * with the same bytes in both caches and in memory. */
#include "backend/hexagon/link_state.h"

#include "base/clock.h"

typedef struct {
    const Extent *extents;
    uint32_t cleaned_roles;
    RunRequest request;
} Plan;

static Range range_of(Extent extent)
{
    uint32_t begin = (uint32_t)(MAPPING_HEADER + extent.offset);
    return (Range){begin, begin + (uint32_t)extent.size};
}

static bool holds(Range outer, Range inner)
{
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

static bool overlap(Range a, Range b)
{
    return a.begin < b.end && b.begin < a.end;
}

static bool check_extent(Extent extent, RegionRole role, Error *error)
{
    const Mapping *mapping = extent.mapping;
    size_t room = mapping ? mapping->size - MAPPING_HEADER - MAPPING_TAIL : 0;
    if (!mapping || extent.offset % VECTOR_BYTES || extent.offset > room ||
        extent.size > room - extent.offset)
        return fail(error, SINEW_BAD_INPUT,
                    "region %d of the NPU's call is misaligned, or outside its mapping", (int)role);

    bool is_hosts = role == REGION_WEIGHTS || role == REGION_INPUTS;
    Range range = range_of(extent);
    if (is_hosts && (overlap(range, mapping->scratch) || overlap(range, mapping->work)))
        return fail(error, SINEW_BAD_INPUT,
                    "region %d of the NPU's call was scratch, which the DSP may yet write back",
                    (int)role);
    return true;
}

static bool prepare(Link *link, const Submission *submission, Error *error)
{
    if ((submission->command_offset | submission->command_count | submission->cost_offset) >
        UINT32_MAX)
        return fail(error, SINEW_BAD_INPUT, "the NPU's call has lists past 32-bit addresses");
    if (submission->is_cancelled && atomic_load(submission->is_cancelled))
        return fail(error, SINEW_CANCELLED, "the request was cancelled");
    if (!life_ensure(link, error))
        return false;
    if (submission->life && submission->life != life_of(link, link->generation))
        return fail(error, SINEW_DEVICE_FAILED,
                    "the NPU died since the last request, and lost what it kept for this one");

    for (RegionRole role = REGION_WEIGHTS; role < REGION_COUNT; role++) {
        Extent extent = submission->regions[role];
        if ((extent.size || role == REGION_INPUTS) &&
            !(check_extent(extent, role, error) && mapping_attach(link, extent.mapping, error)))
            return false;
    }
    return true;
}

static Plan make_plan(const Link *link, const Submission *submission)
{
    Plan plan = {.extents = submission->regions,
                 .cleaned_roles = role_bit(REGION_INPUTS),
                 .request = {.command_offset = (uint32_t)submission->command_offset,
                             .command_count = (uint32_t)submission->command_count,
                             .is_timed = submission->is_timed,
                             .cost_offset = (uint32_t)submission->cost_offset,
                             .stale_roles = role_bit(REGION_INPUTS),
                             .flushed_roles = role_bit(REGION_OUTPUTS)}};
    for (RegionRole role = REGION_WEIGHTS; role < REGION_COUNT; role++) {
        Extent extent = plan.extents[role];
        if (extent.size)
            plan.request.regions[role] = (Stretch){extent.mapping->descriptor,
                                                   range_of(extent).begin, (uint32_t)extent.size};
    }

    Extent weights = plan.extents[REGION_WEIGHTS];
    if (weights.size && !holds(weights.mapping->cleaned_weights, range_of(weights)))
        plan.cleaned_roles |= role_bit(REGION_WEIGHTS);
    if (weights.size && !holds(weights.mapping->invalidated_weights, range_of(weights)))
        plan.request.stale_roles |= role_bit(REGION_WEIGHTS);

    if (link->info.flushes_everything)
        plan.cleaned_roles = plan.request.stale_roles = plan.request.flushed_roles = UINT32_MAX;
    return plan;
}

/* Returns the time that it took. */
static double maintain(const Link *link, const Plan *plan, uint32_t roles,
                       void (*step)(const Link *, const uint8_t *, size_t, RegionRole))
{
    double start = clock_seconds();
    for (RegionRole role = REGION_WEIGHTS; role < REGION_COUNT; role++) {
        Extent extent = plan->extents[role];
        if (extent.size && roles & role_bit(role))
            step(link, mapping_bytes(extent.mapping) + extent.offset, extent.size, role);
    }
    return clock_seconds() - start;
}

/* After a call that got as far as the DSP's maintenance. */
static void remember(const Plan *plan)
{
    Extent weights = plan->extents[REGION_WEIGHTS];
    if (weights.size && plan->cleaned_roles & role_bit(REGION_WEIGHTS))
        weights.mapping->cleaned_weights = range_of(weights);
    if (weights.size && plan->request.stale_roles & role_bit(REGION_WEIGHTS))
        weights.mapping->invalidated_weights = range_of(weights);

    Extent scratch = plan->extents[REGION_SCRATCH];
    if (scratch.size)
        scratch.mapping->scratch = range_union(scratch.mapping->scratch, range_of(scratch));
    Extent work = plan->extents[REGION_WORK];
    if (work.size)
        work.mapping->work = range_union(work.mapping->work, range_of(work));
}

static bool judge(const Reply *reply, Error *error)
{
    switch (reply->status) {
    case DSP_OK:
        return true;
    case DSP_BAD_COMMAND:
        return fail(error, SINEW_UNSUPPORTED, "the NPU refused command %u, and ran nothing",
                    reply->command);
    case DSP_BAD_INDEX:
        return fail(error, SINEW_BAD_INPUT, "an index is out of range, in the NPU's command %u",
                    reply->command);
    case DSP_NOT_FINITE:
        return fail(error, SINEW_NOT_FINITE, "a value is not finite, in the NPU's command %u",
                    reply->command);
    case DSP_CANCELLED:
        return fail(error, SINEW_CANCELLED, "the request was cancelled");
    default:
        return fail(error, SINEW_BAD_INPUT,
                    "the NPU refused the call: its regions overlap, or do not hold its lists");
    }
}

static bool call(Link *link, const Submission *submission, Receipt *receipt, Error *error)
{
    double start = clock_seconds();
    if (!prepare(link, submission, error))
        return false;

    receipt->life = life_of(link, link->generation);
    Plan plan = make_plan(link, submission);
    receipt->cache_seconds = maintain(link, &plan, plan.cleaned_roles, host_clean);

    Reply reply;
    Watch watch = {plan.extents[REGION_INPUTS].mapping->header, submission->is_cancelled};
    if (!life_call(link, METHOD_RUN, (Request){.run = plan.request}, &watch, &reply, error))
        return false;

    if (reply.status != DSP_BAD_CALL) {
        remember(&plan);
        receipt->cache_seconds +=
            maintain(link, &plan, plan.request.flushed_roles, host_invalidate);
    }
    receipt->cache_seconds += reply.cache_microseconds * 1e-6;
    receipt->compute_seconds = reply.compute_microseconds * 1e-6;
    double rest = clock_seconds() - start - receipt->cache_seconds - receipt->compute_seconds;
    receipt->submit_seconds = rest > 0 ? rest : 0;
    return judge(&reply, error);
}

bool link_call(Link *link, const Submission *submission, Receipt *receipt, Error *error)
{
    *receipt = (Receipt){0};
    pthread_mutex_lock(&link->lock);
    bool has_run = call(link, submission, receipt, error);
    pthread_mutex_unlock(&link->lock);
    return has_run;
}
