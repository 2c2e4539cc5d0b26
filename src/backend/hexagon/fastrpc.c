/* FastRPC's requests and error codes, as inc/remote.h and inc/AEEStdErr.h of qualcomm/fastrpc
 * number them. */
#include "backend/hexagon/fastrpc.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"

enum {
    CONTROL_LATENCY = 1,
    CONTROL_CAPABILITY = 2,
    SESSION_UNSIGNED = 2,
    SESSION_KILL = 6,
    SESSION_CLOSE = 7
};

enum {
    HAS_UNSIGNED_DOMAIN = 1,
    VECTOR_UNITS = 3,
    ARCHITECTURE = 6
};

enum {
    OLDEST_CHIP = 68,
    LATENCY_BY_POWER_MANAGER = 1,
    LATENCY_MICROSECONDS = 100,
    SYSTEM_HEAP = 25,
    CACHED = 1,
    MAP_WHEN_THE_DSP_ASKS = 3 /* and leave the caches to us */
};

enum {
    CANNOT_LOAD = 0x06,
    PROCESS_ENDED = 0x27,
    VOID_HANDLE = 0x2c,
    DSP_RESTARTED = 0x68
};

/* The DSP adds this to the codes that it shares with the host. */
static const uint32_t DSP_CODES = 0x80000400;

static const struct {
    uint32_t code;
    const char *meaning;
} MEANINGS[] = {
    {0x01, "a general failure"},
    {0x02, "out of memory"},
    {CANNOT_LOAD, "the program was not found, or the DSP's loader refused it"},
    {0x0d, "the DSP's process has crashed"},
    {0x0e, "a bad argument"},
    {0x14, "the driver or the firmware does not support this"},
    {0x15, "not permitted"},
    {PROCESS_ENDED, "the DSP's process has ended"},
    {VOID_HANDLE, "the handle is no longer open"},
    {0x2e, "the call was interrupted"},
    {0x3b, "cannot open the device; check the permissions of /dev/fastrpc-cdsp"},
    {0x42, "the program lacks its entry point"},
    {0x45, "a file was not found"},
    {0x57, "cannot open a file or the device"},
    {DSP_RESTARTED, "the DSP has restarted"},
    {0x72, "the DSP refused the connection"},
    {0x81, "the DSP wants a signed program"},
};

static uint32_t plain_code(int code)
{
    uint32_t from_dsp = (uint32_t)code - DSP_CODES;
    return from_dsp < 0x400 ? from_dsp : (uint32_t)code;
}

bool fastrpc_is_dead_session(int code)
{
    return code == PROCESS_ENDED || code == DSP_RESTARTED;
}

bool fastrpc_is_void_handle(int code)
{
    return code == VOID_HANDLE;
}

Explanation fastrpc_explain(int code)
{
    const char *meaning = NULL;
    for (size_t i = 0; i < COUNT_OF(MEANINGS); i++)
        if (MEANINGS[i].code == plain_code(code))
            meaning = MEANINGS[i].meaning;

    Explanation explanation;
    snprintf(explanation.text, sizeof explanation.text, "FastRPC error 0x%x%s%s", (unsigned)code,
             meaning ? ": " : "", meaning ? meaning : "");
    return explanation;
}

static bool ask(const FastRpc *rpc, uint32_t attribute, uint32_t *value, Error *error)
{
    uint32_t query[] = {COMPUTE_DOMAIN, attribute, 0};
    int code = rpc->control(CONTROL_CAPABILITY, query, sizeof query);
    *value = query[2];
    return code == 0 ||
           fail(error, SINEW_UNSUPPORTED,
                "no Hexagon NPU was found: the driver does not say what the DSP can do (%s)",
                fastrpc_explain(code).text);
}

bool fastrpc_find_chip(const FastRpc *rpc, Chip *chip, Error *error)
{
    uint32_t architecture, units, allows_unsigned;
    if (!ask(rpc, ARCHITECTURE, &architecture, error) || !ask(rpc, VECTOR_UNITS, &units, error) ||
        !ask(rpc, HAS_UNSIGNED_DOMAIN, &allows_unsigned, error))
        return false;

    /* 0x73 is v73. */
    *chip = (Chip){(architecture >> 4 & 0xf) * 10 + (architecture & 0xf), units};
    if (chip->version < OLDEST_CHIP)
        return fail(error, SINEW_UNSUPPORTED,
                    "the NPU is a Hexagon v%u, and sinew needs v%d or later", chip->version,
                    OLDEST_CHIP);
    if (!units)
        return fail(error, SINEW_UNSUPPORTED, "the NPU has no 128-byte vector units (HVX)");
    if (!allows_unsigned)
        return fail(error, SINEW_UNSUPPORTED,
                    "the NPU's firmware has no unsigned domain, so it runs only signed programs");
    return true;
}

int fastrpc_open(const FastRpc *rpc, unsigned program_version, uint64_t *handle, Error *error)
{
    int request[] = {COMPUTE_DOMAIN, 1};
    int code = rpc->control_session(SESSION_UNSIGNED, request, sizeof request);
    if (code) {
        error_set(error, SINEW_UNSUPPORTED, "the NPU refused an unsigned domain (%s)",
                  fastrpc_explain(code).text);
        return code;
    }

    char uri[128];
    snprintf(uri, sizeof uri,
             "file:///libsinew_v%u_skel.so?sinew_skel_handle_invoke&_modver=1.0&_dom=cdsp",
             program_version);
    code = rpc->open(uri, handle);
    if (!code)
        return 0;

    const char *path = plain_code(code) == CANNOT_LOAD ? getenv("DSP_LIBRARY_PATH") : NULL;
    error_set(error, SINEW_UNSUPPORTED, "the NPU cannot load libsinew_v%u_skel.so (%s)%s%s",
              program_version, fastrpc_explain(code).text,
              path ? "; `make hexagon` builds it, and DSP_LIBRARY_PATH is " : "", path ? path : "");
    return code;
}

bool fastrpc_vote_for_latency(const FastRpc *rpc, uint64_t handle)
{
    uint32_t request[] = {LATENCY_BY_POWER_MANAGER, LATENCY_MICROSECONDS};
    return rpc->control_handle(handle, CONTROL_LATENCY, request, sizeof request) == 0;
}

void fastrpc_kill(const FastRpc *rpc)
{
    int domain = COMPUTE_DOMAIN;
    rpc->control_session(SESSION_KILL, &domain, sizeof domain);
}

void fastrpc_close_session(const FastRpc *rpc)
{
    int domain = COMPUTE_DOMAIN;
    rpc->control_session(SESSION_CLOSE, &domain, sizeof domain);
}

void *fastrpc_allocate(const FastRpc *rpc, size_t size)
{
    if (rpc->allocate_large)
        return rpc->allocate_large(SYSTEM_HEAP, CACHED, size);
    return size <= INT_MAX ? rpc->allocate(SYSTEM_HEAP, CACHED, (int)size) : NULL;
}

int fastrpc_map(const FastRpc *rpc, int descriptor, void *bytes, size_t size)
{
    return rpc->map(COMPUTE_DOMAIN, descriptor, bytes, 0, size, MAP_WHEN_THE_DSP_ASKS);
}
