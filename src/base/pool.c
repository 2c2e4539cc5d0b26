#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "base/float_mode.h"
#include "base/memory.h"
#include "base/processors.h"
#include "base/sizes.h"
#include "base/thread.h"

enum {
    /* Waking a sleeper costs as much as a small operation, so a worker first spins, then yields
     * for about a millisecond, which lets the others on when threads outnumber processors. */
    SPINS = 200,
    YIELDS = 2000,
    MAX_THREADS = 4096
};

typedef struct {
    /* The unclaimed tasks: the first in the low half, and one past the last in the high half. */
    alignas(CACHE_LINE) _Atomic uint64_t tasks;
    Pool *pool;
    pthread_t thread;
} Worker;

struct Pool {
    Region region;
    Worker *workers;
    size_t threads, started;

    /* Read only after claiming a task, so a worker that wakes late cannot see a stale loop. */
    TaskFunction *function;
    const void *context;

    atomic_size_t running, unfinished;
    atomic_uint generation;
    atomic_uint sleepers;
    atomic_bool stopping;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
};

static void relax(unsigned attempt)
{
    if (attempt >= SPINS) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool claim(Worker *owner, bool from_end, size_t *task)
{
    uint64_t tasks = atomic_load(&owner->tasks);
    for (;;) {
        uint32_t first = (uint32_t)tasks;
        uint32_t end = (uint32_t)(tasks >> 32);
        if (first == end)
            return false;

        *task = from_end ? end - 1 : first;
        uint64_t rest = from_end ? tasks - (UINT64_C(1) << 32) : tasks + 1;
        if (atomic_compare_exchange_weak(&owner->tasks, &tasks, rest))
            return true;
    }
}

static void work(Pool *pool, size_t worker)
{
    size_t finished = 0;
    for (size_t distance = 0; distance < pool->threads; distance++) {
        Worker *owner = &pool->workers[(worker + distance) % pool->threads];
        for (size_t task; claim(owner, distance > 0, &task); finished++)
            pool->function(pool->context, task, worker);
    }

    if (finished)
        atomic_fetch_sub(&pool->unfinished, finished);
}

static unsigned await_generation(Pool *pool, unsigned seen)
{
    for (unsigned attempt = 0; attempt < SPINS + YIELDS; attempt++) {
        unsigned generation = atomic_load(&pool->generation);
        if (generation != seen)
            return generation;
        relax(attempt);
    }

    pthread_mutex_lock(&pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->generation) == seen)
        pthread_cond_wait(&pool->wake, &pool->mutex);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->mutex);
    return atomic_load(&pool->generation);
}

static void announce(Pool *pool)
{
    atomic_fetch_add(&pool->generation, 1);
    if (atomic_load(&pool->sleepers) == 0)
        return;

    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
}

static void *worker_main(void *argument)
{
    Worker *worker = argument;
    Pool *pool = worker->pool;
    float_mode_enter();
    atomic_fetch_add(&pool->running, 1);

    for (unsigned seen = 0; !atomic_load(&pool->stopping);) {
        seen = await_generation(pool, seen);
        work(pool, (size_t)(worker - pool->workers));
    }
    return NULL;
}

static bool start_workers(Pool *pool, Error *error)
{
    int cause = 0;
    while (cause == 0 && pool->started + 1 < pool->threads) {
        Worker *worker = &pool->workers[pool->started + 1];
        worker->pool = pool;
        cause = start_thread(&worker->thread, worker_main, worker);
        pool->started += cause == 0;
    }

    /* A thread that is still starting would slow the first request, and may allocate during it. */
    while (atomic_load(&pool->running) < pool->started)
        sched_yield();
    return cause == 0 || fail(error, SINEW_OUT_OF_MEMORY, "cannot start %zu threads: %s",
                              pool->threads, strerror(cause));
}

Pool *pool_create(size_t threads, Error *error)
{
    if (threads > MAX_THREADS) {
        error_set(error, SINEW_BAD_INPUT, "%zu threads were asked for, but the most is %d", threads,
                  MAX_THREADS);
        return NULL;
    }

    Region region = {0};
    Pool *pool = region_allocate(&region, 1, sizeof *pool, error);
    if (!pool)
        return NULL;

    pool->region = region;
    pool->threads = threads ? threads : usable_processors("");
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);

    pool->workers = region_allocate(&pool->region, pool->threads, sizeof(Worker), error);
    if (!pool->workers || !start_workers(pool, error)) {
        pool_free(pool);
        return NULL;
    }
    return pool;
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;

    atomic_store(&pool->stopping, true);
    announce(pool);
    for (size_t worker = 1; worker <= pool->started; worker++)
        pthread_join(pool->workers[worker].thread, NULL);

    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->mutex);
    Region region = pool->region;
    region_free(&region);
}

size_t pool_threads(const Pool *pool)
{
    return pool ? pool->threads : 1;
}

void pool_run(Pool *pool, size_t count, TaskFunction *function, const void *context)
{
    if (pool_threads(pool) == 1 || count <= 1) {
        for (size_t task = 0; task < count; task++)
            function(context, task, 0);
        return;
    }

    pool->function = function;
    pool->context = context;
    atomic_store(&pool->unfinished, count);
    for (size_t worker = 0; worker < pool->threads; worker++) {
        Span run = share_of(count, pool->threads, worker);
        uint64_t end = run.first + run.count;
        atomic_store(&pool->workers[worker].tasks, end << 32 | run.first);
    }
    announce(pool);

    work(pool, 0);
    for (unsigned attempt = 0; atomic_load(&pool->unfinished) > 0; attempt += attempt < SPINS)
        relax(attempt);
}
