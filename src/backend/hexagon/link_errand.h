/* A call to FastRPC that may block. It holds all that it needs, as it may outlast its link. */
#ifndef SINEW_BACKEND_HEXAGON_LINK_ERRAND_H
#define SINEW_BACKEND_HEXAGON_LINK_ERRAND_H

#include "backend/hexagon/fastrpc.h"
#include "wire/call.h"

typedef enum {
    ERRAND_FIND_CHIP,
    ERRAND_OPEN,
    ERRAND_VOTE,
    ERRAND_INVOKE,
    ERRAND_MAP,
    ERRAND_UNMAP,
    ERRAND_CLOSE,
    ERRAND_CLOSE_SESSION
} ErrandKind;

typedef struct {
    ErrandKind kind;
    uint64_t generation;
    uint64_t handle; /* which opening gives */
    unsigned program_version;
    Method method;
    Request request;
    int descriptor;
    void *bytes;
    size_t size;

    bool is_too_late; /* its generation had ended, so nothing was called */
    int code;
    Reply reply;
    Chip chip;
    Error error; /* of finding the chip, or of opening */
} Errand;

void errand_run(const FastRpc *rpc, Errand *errand);

#endif
