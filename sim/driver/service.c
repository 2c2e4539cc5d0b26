#include "driver/service.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "driver/views.h"

typedef struct {
    uint32_t number; /* 0 if the channel is running no commands */
    RunRequest request;
} Call;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Call calls[CHANNEL_COUNT];
static uint32_t call_count;

void service_begin_call(size_t channel, const Parcel *parcel)
{
    Request request;
    if (parcel->scalars >> METHOD_SHIFT != METHOD_RUN || parcel->input_size != sizeof request)
        return;

    COUNT(calls);
    memcpy(&request, parcel->input, sizeof request);
    pthread_mutex_lock(&lock);
    calls[channel] = (Call){++call_count, request.run};
    pthread_mutex_unlock(&lock);
}

void service_end_call(size_t channel)
{
    pthread_mutex_lock(&lock);
    calls[channel].number = 0;
    pthread_mutex_unlock(&lock);
}

void service_restart_count(void)
{
    pthread_mutex_lock(&lock);
    call_count = 0;
    pthread_mutex_unlock(&lock);
}

static uint32_t role_in(const RunRequest *request, Stretch stretch)
{
    if (stretch.offset < MAPPING_HEADER)
        return request->regions[REGION_INPUTS].descriptor == stretch.descriptor ? REGION_NONE
                                                                                : REGION_COUNT;
    uint32_t role = REGION_WEIGHTS;
    while (role < REGION_COUNT && (request->regions[role].descriptor != stretch.descriptor ||
                                   request->regions[role].offset != stretch.offset))
        role++;
    return role;
}

/* Also gives the number of the call in which the stretch has that role. */
static uint32_t find_role(Stretch stretch, uint32_t *number)
{
    uint32_t role = REGION_COUNT;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < CHANNEL_COUNT && role == REGION_COUNT; i++) {
        *number = calls[i].number;
        if (*number)
            role = role_in(&calls[i].request, stretch);
    }
    pthread_mutex_unlock(&lock);
    return role;
}

/* A call's first heartbeat follows its first job, so a fault here comes part of the way through. */
static int64_t after_heartbeat(uint32_t number, pid_t shell)
{
    COUNT(heartbeats);
    Settings now = settings();
    if (number == now.dies_at)
        kill(shell, SIGKILL);
    if (number == now.dies_at || number == now.hangs_at)
        return ANSWER_HANG;

    struct timespec delay = {now.delay_milliseconds / 1000,
                             now.delay_milliseconds % 1000 * 1000000L};
    if (now.delay_milliseconds)
        nanosleep(&delay, NULL);
    return 0;
}

static int64_t maintain(const Question *question, pid_t shell)
{
    Stretch stretch = views_locate(question);
    if (!stretch.size)
        return 1;

    uint32_t number;
    uint32_t role = find_role(stretch, &number);
    bool is_flush = question->kind == ASK_FLUSH;
    views_maintain(stretch, is_flush ? DSP_FLUSH : DSP_INVALIDATE, role);
    return is_flush && role == REGION_NONE ? after_heartbeat(number, shell) : 0;
}

static int64_t answer_to(const Question *question, pid_t shell)
{
    Hardware hardware = settings().hardware;
    switch (question->kind) {
    case ASK_FLUSH:
    case ASK_INVALIDATE:
        return maintain(question, shell);
    case ASK_POWER:
        if (!hardware.lacks[LACKS_VOTES])
            COUNT(power_votes);
        return hardware.lacks[LACKS_VOTES];
    case ASK_HARDWARE_THREADS:
        return hardware.hardware_threads;
    case ASK_VECTOR_UNITS:
        return hardware.vector_units;
    default:
        return views_place(question);
    }
}

void service_run(int socket, pid_t shell)
{
    for (Question question; recv(socket, &question, sizeof question, 0) == sizeof question;) {
        int64_t answer = answer_to(&question, shell);
        send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}
