/* Qualcomm's libcdsprpc.so, which is loaded at run time so that no build needs it. */
#ifndef SINEW_BACKEND_HEXAGON_FASTRPC_H
#define SINEW_BACKEND_HEXAGON_FASTRPC_H

#include "base/error.h"
#include "wire/call.h"

enum {
    COMPUTE_DOMAIN = 3
};

typedef struct {
    int (*open)(const char *uri, uint64_t *handle);
    int (*close)(uint64_t handle);
    int (*invoke)(uint64_t handle, uint32_t scalars, RemoteArgument *arguments);
    int (*control)(uint32_t request, void *data, uint32_t size);
    int (*control_session)(uint32_t request, void *data, uint32_t size);
    int (*control_handle)(uint64_t handle, uint32_t request, void *data, uint32_t size);
    void *(*allocate)(int heap, uint32_t flags, int size);
    void *(*allocate_large)(int heap, uint32_t flags, size_t size); /* NULL in an older library */
    void (*free)(void *bytes);
    int (*descriptor_of)(void *bytes);
    int (*map)(int domain, int descriptor, void *bytes, int offset, size_t size, int flags);
    int (*unmap)(int domain, int descriptor, void *bytes, size_t size);

    /* Only a stand-in has these. */
    const char *(*emulator)(void);
    void (*maintain)(const void *bytes, size_t size, uint32_t role, bool invalidates);
} FastRpc;

typedef struct {
    unsigned version;
    size_t vector_units;
} Chip;

/* Also puts the folders that may hold the DSP's programs on the library's search path. */
bool fastrpc_load(FastRpc *rpc, const char *program_folder, Error *error);

/* Refuses a chip that cannot run our programs. */
bool fastrpc_find_chip(const FastRpc *rpc, Chip *chip, Error *error);

/* Loads a program in the unsigned domain. Returns FastRPC's code, and explains any but 0. */
int fastrpc_open(const FastRpc *rpc, unsigned program_version, uint64_t *handle, Error *error);
bool fastrpc_vote_for_latency(const FastRpc *rpc, uint64_t handle);

/* These end the DSP's process, which all links share. The second also closes all of its handles. */
void fastrpc_kill(const FastRpc *rpc);
void fastrpc_close_session(const FastRpc *rpc);

void *fastrpc_allocate(const FastRpc *rpc, size_t size);
int fastrpc_map(const FastRpc *rpc, int descriptor, void *bytes, size_t size);

/* Whether opening failed because the session's process is dead. */
bool fastrpc_is_dead_session(int code);

/* Whether a call failed because its handle had been closed. */
bool fastrpc_is_void_handle(int code);

typedef struct {
    char text[160];
} Explanation;

/* Such as "FastRPC error 0x27: the DSP's process has ended". */
Explanation fastrpc_explain(int code);

#endif
