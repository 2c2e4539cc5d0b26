/* Shared memory in three copies: the host's view, the memory itself, and the DSP's view. Each view
 * acts as a cache that holds every line and never writes one back unasked. */
#ifndef SINEW_SIM_VIEWS_H
#define SINEW_SIM_VIEWS_H

#include "driver/settings.h"
#include "protocol.h"
#include "wire/call.h"

/* A DSP process starts with a view of zeros. Returns that view's file, or -1. */
int views_begin_process(void);
void views_end_process(void);

/* Both return FastRPC's code. */
int views_offer(int descriptor, size_t size);
int views_withdraw(int descriptor);

/* For ASK_WHERE, ASK_PLACED and ASK_GONE. */
int64_t views_place(const Question *question);

/* The part of a mapping that a question's address and size mean. Its size is 0 if there is none. */
Stretch views_locate(const Question *question);

/* The role of a header is REGION_NONE, and of memory outside any call REGION_COUNT. */
void views_maintain(Stretch stretch, Maintenance step, uint32_t role);

STAND_IN_EXPORT void *rpcmem_alloc(int heap, uint32_t flags, int size);
STAND_IN_EXPORT void *rpcmem_alloc2(int heap, uint32_t flags, size_t size);
STAND_IN_EXPORT void rpcmem_free(void *bytes);
STAND_IN_EXPORT int rpcmem_to_fd(void *bytes);

#endif
