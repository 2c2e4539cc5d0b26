#include "backend/hexagon/link_courier.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

struct Courier {
    FastRpc rpc;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_busy, is_dismissed, is_abandoned;

    Errand errand; /* while it is busy, only its own thread touches this */
};

static void destroy(Courier *courier)
{
    pthread_cond_destroy(&courier->changed);
    pthread_mutex_destroy(&courier->lock);
    free(courier);
}

static void *serve(void *argument)
{
    Courier *courier = argument;
    pthread_mutex_lock(&courier->lock);
    /* An errand that was sent is run even after a dismissal, as it may be to close the session. */
    while (!courier->is_dismissed || courier->is_busy) {
        if (!courier->is_busy) {
            pthread_cond_wait(&courier->changed, &courier->lock);
            continue;
        }

        pthread_mutex_unlock(&courier->lock);
        errand_run(&courier->rpc, &courier->errand);
        pthread_mutex_lock(&courier->lock);
        courier->is_busy = false;
        pthread_cond_broadcast(&courier->changed);
    }
    bool is_abandoned = courier->is_abandoned;
    pthread_mutex_unlock(&courier->lock);

    if (is_abandoned)
        destroy(courier);
    return NULL;
}

Courier *courier_create(const FastRpc *rpc, Error *error)
{
    Courier *courier = allocate(1, sizeof *courier, error);
    if (!courier)
        return NULL;

    courier->rpc = *rpc;
    pthread_mutex_init(&courier->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&courier->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    /* A signal would interrupt the driver's wait. */
    if (start_thread(&courier->thread, serve, courier) == 0)
        return courier;

    destroy(courier);
    error_set(error, SINEW_OUT_OF_MEMORY, "cannot start a thread to call the NPU");
    return NULL;
}

void courier_dismiss(Courier *courier)
{
    if (!courier)
        return;

    pthread_mutex_lock(&courier->lock);
    pthread_t thread = courier->thread;
    bool is_abandoned = courier->is_abandoned = courier->is_busy;
    courier->is_dismissed = true;
    pthread_cond_broadcast(&courier->changed);
    pthread_mutex_unlock(&courier->lock);

    if (is_abandoned) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    destroy(courier);
}

void courier_send(Courier *courier, const Errand *errand)
{
    pthread_mutex_lock(&courier->lock);
    courier->errand = *errand;
    courier->is_busy = true;
    pthread_cond_broadcast(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
}

bool courier_wait(Courier *courier, double seconds, Errand *errand)
{
    double end = clock_seconds() + seconds;
    struct timespec deadline = {.tv_sec = (time_t)end};
    deadline.tv_nsec = (long)((end - (double)deadline.tv_sec) * 1e9);

    pthread_mutex_lock(&courier->lock);
    for (int problem = 0; courier->is_busy && !problem;)
        problem = pthread_cond_timedwait(&courier->changed, &courier->lock, &deadline);

    bool has_returned = !courier->is_busy;
    if (has_returned)
        *errand = courier->errand;
    pthread_mutex_unlock(&courier->lock);
    return has_returned;
}
