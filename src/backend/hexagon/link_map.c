/* Shared memory. The host's side of a mapping outlasts the DSP's lives. */
#include "backend/hexagon/link_state.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/sizes.h"

static const size_t MOST_MAPPING_BYTES = (size_t)3 << 30;

static size_t mebibytes(size_t size)
{
    return divide_up(size, 1 << 20);
}

/* FastRPC reports a dead process here as it does a lack of room. A call tells them apart. */
static bool fail_to_map(Link *link, const Mapping *mapping, const char *cause, Error *error)
{
    Reply reply;
    return life_call(link, METHOD_GREET, (Request){0}, NULL, &reply, error) &&
           fail(error, SINEW_OUT_OF_MEMORY,
                "the NPU cannot map %zu MiB (%s); all models share its 32-bit addresses, so try a "
                "smaller pool",
                mebibytes(mapping->size), cause);
}

static Errand errand_for(ErrandKind kind, const Mapping *mapping)
{
    return (Errand){.kind = kind,
                    .descriptor = mapping->descriptor,
                    .bytes = mapping->header,
                    .size = mapping->size};
}

/* Closing a session unmaps everything, so only a link that is alive needs this. */
static bool withdraw(Link *link, const Mapping *mapping, Error *error)
{
    Errand errand = errand_for(ERRAND_UNMAP, mapping);
    return life_send(link, &errand, NULL, error);
}

bool mapping_attach(Link *link, Mapping *mapping, Error *error)
{
    if (mapping->is_attached)
        return true;

    Errand errand = errand_for(ERRAND_MAP, mapping);
    if (!life_send(link, &errand, NULL, error))
        return false;
    if (errand.code)
        return fail_to_map(link, mapping, fastrpc_explain(errand.code).text, error);

    Reply reply;
    Request request = {.attached = {.descriptor = mapping->descriptor, .size = mapping->size}};
    bool has_answered = life_call(link, METHOD_ATTACH, request, NULL, &reply, error);
    mapping->is_attached = has_answered && reply.status == DSP_OK;
    if (mapping->is_attached)
        return true;

    return has_answered && withdraw(link, mapping, error) &&
           fail_to_map(link, mapping, "its firmware found no room", error);
}

void mapping_forget_life(Mapping *mapping)
{
    mapping->is_attached = false;
    mapping->invalidated_weights = mapping->scratch = mapping->work = (Range){0};
}

static bool attach_in_a_live_process(Link *link, Mapping *mapping, Error *error)
{
    /* A death since the last call is no reason to refuse memory. */
    Error first = {0};
    if (life_ensure(link, &first) && mapping_attach(link, mapping, &first))
        return true;
    if (first.status != SINEW_DEVICE_FAILED)
        return fail(error, first.status, "%s", first.message);
    return life_ensure(link, error) && mapping_attach(link, mapping, error);
}

static bool share(Link *link, Mapping *mapping, Error *error)
{
    /* The kernel has zeroed it, and the driver cleans the host's cache when it maps it. */
    mapping->header = fastrpc_allocate(&link->rpc, mapping->size);
    if (!mapping->header)
        return fail(error, SINEW_OUT_OF_MEMORY, "cannot allocate %zu MiB to share with the NPU",
                    mebibytes(mapping->size));

    mapping->descriptor = link->rpc.descriptor_of(mapping->header);
    if (!attach_in_a_live_process(link, mapping, error)) {
        link->rpc.free(mapping->header);
        return false;
    }
    mapping->next = link->mappings;
    link->mappings = mapping;
    return true;
}

Mapping *link_map(Link *link, size_t size, Error *error)
{
    if (size > MOST_MAPPING_BYTES) {
        error_set(error, SINEW_UNSUPPORTED, "the NPU cannot address %zu MiB; the most is %zu",
                  mebibytes(size), mebibytes(MOST_MAPPING_BYTES));
        return NULL;
    }

    Mapping *mapping = allocate(1, sizeof *mapping, error);
    if (!mapping)
        return NULL;
    mapping->size = (uint32_t)round_up(MAPPING_HEADER + size + MAPPING_TAIL, MAPPING_HEADER);

    pthread_mutex_lock(&link->lock);
    bool is_shared = share(link, mapping, error);
    pthread_mutex_unlock(&link->lock);
    if (is_shared)
        return mapping;

    free(mapping);
    return NULL;
}

static void detach(Link *link, Mapping *mapping)
{
    Range dirty = range_union(mapping->scratch, mapping->work);
    Request request = {.detached = {mapping->descriptor, dirty.begin, dirty.end - dirty.begin}};
    Reply reply;
    Error ignored = {0};
    if (mapping->is_attached && life_call(link, METHOD_DETACH, request, NULL, &reply, &ignored))
        withdraw(link, mapping, &ignored);
}

void link_unmap(Link *link, Mapping *mapping)
{
    if (!mapping)
        return;

    pthread_mutex_lock(&link->lock);
    detach(link, mapping);
    Mapping **place = &link->mappings;
    while (*place != mapping)
        place = &(*place)->next;
    *place = mapping->next;
    pthread_mutex_unlock(&link->lock);

    link->rpc.free(mapping->header);
    free(mapping);
}

uint8_t *mapping_bytes(const Mapping *mapping)
{
    return mapping->header + MAPPING_HEADER;
}
