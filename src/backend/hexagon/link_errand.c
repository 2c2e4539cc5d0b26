#include "backend/hexagon/link_errand.h"

#include "backend/hexagon/link_generation.h"

static int invoke(const FastRpc *rpc, Errand *errand)
{
    RemoteArgument arguments[] = {{.buffer = {&errand->request, sizeof errand->request}},
                                  {.buffer = {&errand->reply, sizeof errand->reply}}};
    uint32_t scalars = (uint32_t)errand->method << METHOD_SHIFT | REQUEST_AND_REPLY;
    return rpc->invoke(errand->handle, scalars, arguments);
}

static int call(const FastRpc *rpc, Errand *errand)
{
    switch (errand->kind) {
    case ERRAND_FIND_CHIP:
        return !fastrpc_find_chip(rpc, &errand->chip, &errand->error);
    case ERRAND_OPEN:
        return fastrpc_open(rpc, errand->program_version, &errand->handle, &errand->error);
    case ERRAND_VOTE:
        return !fastrpc_vote_for_latency(rpc, errand->handle);
    case ERRAND_MAP:
        return fastrpc_map(rpc, errand->descriptor, errand->bytes, errand->size);
    case ERRAND_UNMAP:
        return rpc->unmap(COMPUTE_DOMAIN, errand->descriptor, errand->bytes, errand->size);
    case ERRAND_CLOSE:
        return rpc->close(errand->handle);
    default:
        return invoke(rpc, errand);
    }
}

void errand_run(const FastRpc *rpc, Errand *errand)
{
    if (errand->kind == ERRAND_CLOSE_SESSION) {
        generation_close(rpc);
        return;
    }

    errand->is_too_late = !generation_enter(errand->generation);
    if (errand->is_too_late)
        return;

    errand->code = call(rpc, errand);
    generation_leave(!errand->code && (errand->kind == ERRAND_OPEN || errand->kind == ERRAND_MAP));
}
