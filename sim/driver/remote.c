/* FastRPC's sessions and handles. As in the real library, all handles share one DSP process, a dead
 * one is replaced only after they have all been closed, and a closed handle's value is used again.
 */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "driver/process.h"
#include "driver/service.h"
#include "driver/views.h"
#include "skel/firmware.h"

STAND_IN_EXPORT int remote_handle64_open(const char *uri, uint64_t *handle);
STAND_IN_EXPORT int remote_handle64_close(uint64_t handle);
STAND_IN_EXPORT int remote_handle64_invoke(uint64_t handle, uint32_t scalars,
                                           RemoteArgument *arguments);
STAND_IN_EXPORT int remote_handle_control(uint32_t request, void *data, uint32_t size);
STAND_IN_EXPORT int remote_handle64_control(uint64_t handle, uint32_t request, void *data,
                                            uint32_t size);
STAND_IN_EXPORT int remote_session_control(uint32_t request, void *data, uint32_t size);
STAND_IN_EXPORT int fastrpc_mmap(int domain, int descriptor, void *bytes, int offset, size_t size,
                                 int flags);
STAND_IN_EXPORT int fastrpc_munmap(int domain, int descriptor, void *bytes, size_t size);

enum {
    COMPUTE_DOMAIN = 3,
    CONTROL_LATENCY = 1,
    CONTROL_CAPABILITY = 2,
    SESSION_UNSIGNED = 2,
    SESSION_KILL = 6,
    SESSION_CLOSE = 7,
    MAP_WHEN_THE_DSP_ASKS = 3
};

typedef struct {
    bool is_open;
    uint64_t entry, remote;
    pthread_mutex_t turn;
} Handle;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Handle handles[CHANNEL_COUNT];
static size_t open_count;
static bool is_unsigned;

static Handle *find_handle(uint64_t value)
{
    return value - 1 < CHANNEL_COUNT && handles[value - 1].is_open ? &handles[value - 1] : NULL;
}

static void close_session(void)
{
    process_stop();
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        handles[i].is_open = false;
    open_count = 0;
}

static int open_handle(const char *uri, uint64_t *value)
{
    char name[NAME_MAX + 1], entry_name[128];
    if (sscanf(uri, "file:///%255[^?]?%127[^&]", name, entry_name) != 2 ||
        !strstr(uri, "&_dom=cdsp"))
        return CODE_BAD_ARGUMENT;
    if (!is_unsigned)
        return FROM_DSP + CODE_UNSIGNED;

    Hardware hardware = settings().hardware;
    Parcel parcel = {.scalars = OPEN_ARGUMENTS};
    if (!process_find_program(&hardware, name, parcel.input))
        return FROM_DSP + CODE_CANNOT_LOAD;
    size_t path_size = strlen(parcel.input) + 1;
    memcpy(parcel.input + path_size, entry_name, strlen(entry_name) + 1);
    parcel.input_size = (uint32_t)path_size;

    size_t slot = 0;
    while (slot < CHANNEL_COUNT && handles[slot].is_open)
        slot++;
    if (slot == CHANNEL_COUNT)
        return CODE_NO_HANDLES;
    if (!open_count && !process_start(&hardware))
        return CODE_NO_DEVICE;

    process_reserve(slot);
    int code = process_exchange(slot, &parcel);
    if (code)
        return code;

    handles[slot].is_open = true;
    handles[slot].entry = parcel.entry;
    handles[slot].remote = parcel.handle;
    open_count++;
    COUNT(opens);
    *value = slot + 1;
    return 0;
}

int remote_handle64_open(const char *uri, uint64_t *handle)
{
    pthread_mutex_lock(&lock);
    int code = open_handle(uri, handle);
    if (!open_count)
        close_session();
    pthread_mutex_unlock(&lock);
    return code;
}

/* It takes the lock, and gives it up for the wait. */
static int exchange(uint64_t value, Parcel *parcel)
{
    Handle *handle = &handles[(value - 1) % CHANNEL_COUNT];
    pthread_mutex_lock(&lock);
    bool is_open = find_handle(value);
    parcel->entry = handle->entry;
    parcel->handle = handle->remote;
    if (is_open)
        process_reserve(value - 1);
    pthread_mutex_unlock(&lock);
    if (!is_open)
        return CODE_VOID_HANDLE;

    pthread_mutex_lock(&handle->turn);
    int code = process_exchange(value - 1, parcel);
    pthread_mutex_unlock(&handle->turn);
    return code;
}

__attribute__((constructor)) static void make_locks(void)
{
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        pthread_mutex_init(&handles[i].turn, NULL);
}

/* The real library starts to close with a call to the DSP, which may never answer. */
static void wait_until_closing_may_start(void)
{
    while (settings().closing_blocks)
        usleep(1000);
}

int remote_handle64_close(uint64_t handle)
{
    wait_until_closing_may_start();
    Parcel parcel = {.scalars = METHOD_CLOSE << METHOD_SHIFT | CLOSE_ARGUMENTS};
    int code = exchange(handle, &parcel);

    pthread_mutex_lock(&lock);
    Handle *found = code == CODE_VOID_HANDLE ? NULL : find_handle(handle);
    if (found) {
        COUNT(closes);
        found->is_open = false;
        if (--open_count == 0)
            close_session();
    }
    pthread_mutex_unlock(&lock);
    return code;
}

int remote_handle64_invoke(uint64_t handle, uint32_t scalars, RemoteArgument *arguments)
{
    Parcel parcel = {.scalars = scalars};
    if ((scalars & ((1U << METHOD_SHIFT) - 1)) != REQUEST_AND_REPLY ||
        scalars >> METHOD_SHIFT <= METHOD_CLOSE || arguments[0].buffer.size > sizeof parcel.input ||
        arguments[1].buffer.size > sizeof parcel.output)
        return CODE_BAD_ARGUMENT;

    parcel.input_size = (uint32_t)arguments[0].buffer.size;
    parcel.output_size = (uint32_t)arguments[1].buffer.size;
    memcpy(parcel.input, arguments[0].buffer.bytes, parcel.input_size);

    /* Each side then sees another version in the other's first word. */
    bool is_outdated = settings().hardware.lacks[LACKS_CURRENT_PROGRAMS];
    parcel.input[0] = (char)(parcel.input[0] ^ is_outdated);
    int code = exchange(handle, &parcel);
    parcel.output[0] = (char)(parcel.output[0] ^ is_outdated);
    if (!code)
        memcpy(arguments[1].buffer.bytes, parcel.output, arguments[1].buffer.size);
    return code;
}

int remote_handle_control(uint32_t request, void *data, uint32_t size)
{
    Settings now = settings();
    uint32_t *query = data;
    if (!now.is_valid || now.hardware.lacks[LACKS_DEVICE])
        return CODE_NO_DEVICE;
    if (request != CONTROL_CAPABILITY || size != 3 * sizeof *query || query[0] != COMPUTE_DOMAIN)
        return CODE_BAD_ARGUMENT;

    uint32_t version = now.hardware.version;
    uint32_t answers[] = {[0] = 1,
                          [1] = !now.hardware.lacks[LACKS_UNSIGNED_DOMAIN],
                          [3] = now.hardware.vector_units,
                          [6] = 0x8c00 | version / 10 << 4 | version % 10};
    query[2] = query[1] < sizeof answers / sizeof *answers ? answers[query[1]] : 0;
    return 0;
}

int remote_handle64_control(uint64_t handle, uint32_t request, void *data, uint32_t size)
{
    pthread_mutex_lock(&lock);
    bool is_open = find_handle(handle);
    pthread_mutex_unlock(&lock);
    if (!is_open || request != CONTROL_LATENCY || !data || size != 2 * sizeof(uint32_t))
        return CODE_BAD_ARGUMENT;
    if (settings().hardware.lacks[LACKS_VOTES])
        return CODE_UNSUPPORTED;

    COUNT(latency_votes);
    return 0;
}

static int control_session(uint32_t request, const int *words, uint32_t size)
{
    Hardware hardware = settings().hardware;
    if (size != (request == SESSION_UNSIGNED ? 2 : 1) * sizeof *words || words[0] != COMPUTE_DOMAIN)
        return CODE_BAD_ARGUMENT;

    if (request == SESSION_UNSIGNED && !hardware.lacks[LACKS_UNSIGNED_DOMAIN]) {
        is_unsigned = words[1];
    } else if (request == SESSION_KILL && !hardware.lacks[LACKS_KILL]) {
        COUNT(kills);
        process_kill();
    } else if (request == SESSION_CLOSE) {
        close_session();
    } else {
        return CODE_UNSUPPORTED;
    }
    return 0;
}

int remote_session_control(uint32_t request, void *data, uint32_t size)
{
    if (request == SESSION_CLOSE) {
        COUNT(session_closes);
        wait_until_closing_may_start();
    }

    pthread_mutex_lock(&lock);
    int code = control_session(request, data, size);
    pthread_mutex_unlock(&lock);
    return code;
}

int fastrpc_mmap(int domain, int descriptor, void *bytes, int offset, size_t size, int flags)
{
    bool is_usual = domain == COMPUTE_DOMAIN && !offset && flags == MAP_WHEN_THE_DSP_ASKS;
    return is_usual && rpcmem_to_fd(bytes) == descriptor ? views_offer(descriptor, size)
                                                         : CODE_BAD_ARGUMENT;
}

int fastrpc_munmap(int domain, int descriptor, void *bytes, size_t size)
{
    return domain == COMPUTE_DOMAIN && bytes && size ? views_withdraw(descriptor)
                                                     : CODE_BAD_ARGUMENT;
}

const char *sinew_stand_in_engine(void)
{
    return settings().hardware.is_qemu ? "qemu" : "native";
}

bool sinew_stand_in_reset(void)
{
    Settings fresh = settings_from_environment();
    Hardware old = settings().hardware;
    bool is_same = old.is_qemu == fresh.hardware.is_qemu && old.version == fresh.hardware.version;

    pthread_mutex_lock(&lock);
    bool is_allowed = fresh.is_valid && (is_same || !open_count);
    if (is_allowed) {
        settings_adopt(&fresh);
        service_restart_count();
    }
    pthread_mutex_unlock(&lock);
    return is_allowed;
}
