#include "backend/hexagon/link_generation.h"

#include <pthread.h>
#include <time.h>

static const double LOOK_SECONDS = 0.005;

/* The library's only mutable global: it mirrors FastRPC's session, which is global too. The lock is
 * never held during a call to FastRPC. */
static struct {
    pthread_mutex_t lock;
    uint64_t generation;
    size_t calls; /* that have entered and not left */
    bool must_kill, must_close, has_closer;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_ready(void)
{
    return !shared.must_close && !shared.has_closer;
}

uint64_t generation_now(void)
{
    pthread_mutex_lock(&shared.lock);
    uint64_t generation = shared.generation;
    pthread_mutex_unlock(&shared.lock);
    return generation;
}

bool generation_is_ready(void)
{
    pthread_mutex_lock(&shared.lock);
    bool answer = is_ready();
    pthread_mutex_unlock(&shared.lock);
    return answer;
}

bool generation_enter(uint64_t generation)
{
    pthread_mutex_lock(&shared.lock);
    bool may_enter = generation == shared.generation && is_ready();
    shared.calls += may_enter;
    pthread_mutex_unlock(&shared.lock);
    return may_enter;
}

void generation_leave(bool has_opened_or_mapped)
{
    pthread_mutex_lock(&shared.lock);
    shared.calls--;

    /* A call that the closing overtook may have started a session that no link owns. */
    if (has_opened_or_mapped && shared.has_closer)
        shared.must_close = true;
    pthread_mutex_unlock(&shared.lock);
}

void generation_end(uint64_t generation, Ending ending)
{
    pthread_mutex_lock(&shared.lock);
    if (generation == shared.generation) {
        shared.generation++;
        shared.must_kill = ending == ENDED_BY_HANG;
        shared.must_close = ending != ENDED_ELSEWHERE;
    }
    pthread_mutex_unlock(&shared.lock);
}

bool generation_needs_closer(void)
{
    pthread_mutex_lock(&shared.lock);
    bool answer = shared.must_close && !shared.has_closer;
    pthread_mutex_unlock(&shared.lock);
    return answer;
}

void generation_close(const FastRpc *rpc)
{
    pthread_mutex_lock(&shared.lock);
    if (shared.has_closer || !shared.must_close) {
        pthread_mutex_unlock(&shared.lock);
        return;
    }

    /* A call that has entered may not have shown its handle yet, so the next session must wait. */
    shared.has_closer = true;
    while (shared.must_close || shared.calls) {
        bool kills = shared.must_kill, closes = shared.must_close;
        shared.must_kill = shared.must_close = false;
        pthread_mutex_unlock(&shared.lock);

        /* Not every driver can kill, but closing the session also asks the process to exit. */
        if (kills)
            fastrpc_kill(rpc);
        if (closes)
            fastrpc_close_session(rpc);
        else
            generation_pause(LOOK_SECONDS);
        pthread_mutex_lock(&shared.lock);
    }
    shared.has_closer = false;
    pthread_mutex_unlock(&shared.lock);
}

void generation_pause(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}
