/* FastRPC has one session for the whole program. A generation lasts until that session is closed.
 * FastRPC then gives its handles out again, even to its own modules, so they must never be used. */
#ifndef SINEW_BACKEND_HEXAGON_LINK_GENERATION_H
#define SINEW_BACKEND_HEXAGON_LINK_GENERATION_H

#include "backend/hexagon/fastrpc.h"

typedef enum {
    ENDED_ELSEWHERE, /* other code in the program has closed the session */
    ENDED_BY_DEATH,
    ENDED_BY_HANG
} Ending;

uint64_t generation_now(void);

/* Whether the last session is closed, and all calls into it have returned. */
bool generation_is_ready(void);

/* These surround each call to FastRPC. Only the present generation may enter, once it is ready. */
bool generation_enter(uint64_t generation);
void generation_leave(bool has_opened_or_mapped);

/* Does nothing to one that has already ended, so one death closes one session. */
void generation_end(uint64_t generation, Ending ending);

/* Whether a session is to be closed, and no thread has begun to. */
bool generation_needs_closer(void);

/* Closes it, unless another thread has begun to. This may block for ever. */
void generation_close(const FastRpc *rpc);

/* Between two looks at a state that has no signal. */
void generation_pause(double seconds);

#endif
