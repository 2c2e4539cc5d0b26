/* QuRT does not preempt a thread for another of its priority. So nothing here spins for long, and a
 * loop never waits for a thread that has not taken one of its tasks. */
#include "skel/crew.h"

#include <stdbool.h>

#include "skel/firmware.h"
#include "wire/command.h"

enum {
    STACK_BYTES = 64 * 1024,
    SPINS = 500,
    USUAL_PRIORITY = 192,
    LOWEST_PRIORITY = 255,
    WAKE = 1
};

/* One thread sleeps here until a condition holds. Whoever makes it hold rings the bell. */
typedef struct {
    uint32_t is_awaited;
    Signal signal;
} Bell;

typedef struct {
    Crew *crew;
    uint32_t index, thread;
    void *stack;
    Bell bell;
} Member;

struct Crew {
    uint32_t size, started;
    uint32_t is_dismissed;

    /* What crew_lead asks of the first member. */
    void (*errand)(void *);
    void *errand_argument;
    uint32_t has_errand;
    Bell errand_bell;

    /* The loop. Its first three fields hold still while any task is unfinished. */
    CrewTask *function;
    const void *context;
    uint32_t count, unclaimed, unfinished;

    Member members[MOST_DSP_THREADS];
};

typedef bool Condition(const Crew *crew);

static uint32_t load(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static uint32_t exchange(uint32_t *word, uint32_t value)
{
    return __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);
}

/* Vector stores run behind the scalar core, and an atomic does not wait for them. */
static void finish_stores(void)
{
#ifdef __hexagon__
    __asm__ volatile("syncht" ::: "memory");
#endif
}

static bool spin_until(const Crew *crew, Condition *holds)
{
    for (uint32_t spin = 0; spin < SPINS; spin++) {
        if (holds(crew))
            return true;
#ifdef __hexagon__
        __asm__ volatile("pause(#128)");
#endif
    }
    return false;
}

static void sleep_until(const Crew *crew, Condition *holds, Bell *bell)
{
    for (exchange(&bell->is_awaited, 1); !holds(crew); exchange(&bell->is_awaited, 1)) {
        qurt_signal_wait(&bell->signal, WAKE, 0);
        qurt_signal_clear(&bell->signal, WAKE);
    }
    exchange(&bell->is_awaited, 0);
}

static void ring(Bell *bell)
{
    if (load(&bell->is_awaited) && exchange(&bell->is_awaited, 0))
        qurt_signal_set(&bell->signal, WAKE);
}

static bool needs_helpers(const Crew *crew)
{
    return load(&crew->unclaimed) || load(&crew->is_dismissed);
}

static bool needs_leader(const Crew *crew)
{
    return load(&crew->has_errand) || load(&crew->is_dismissed);
}

static bool is_loop_done(const Crew *crew)
{
    return !load(&crew->unfinished);
}

static bool is_errand_done(const Crew *crew)
{
    return !load(&crew->has_errand);
}

/* Without these imports, the firmware lends a unit at the first vector instruction. */
static bool take_vector_unit(void)
{
    return qurt_hvx_lock && qurt_hvx_unlock && qurt_hvx_lock(HVX_MODE_128_BYTES) == 0;
}

static void return_vector_unit(bool was_taken)
{
    if (was_taken)
        qurt_hvx_unlock();
}

static void take_tasks(Crew *crew, uint32_t worker)
{
    uint32_t done = 0;
    for (uint32_t left = load(&crew->unclaimed); left; left = load(&crew->unclaimed)) {
        if (__atomic_compare_exchange_n(&crew->unclaimed, &left, left - 1, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
            crew->function(crew->context, crew->count - left, worker);
            done++;
        }
    }
    if (!done)
        return;

    finish_stores();
    if (__atomic_sub_fetch(&crew->unfinished, done, __ATOMIC_SEQ_CST) == 0 && worker)
        ring(&crew->members[0].bell);
}

static void help(Crew *crew, uint32_t worker)
{
    do
        take_tasks(crew, worker);
    while (spin_until(crew, needs_helpers) && !load(&crew->is_dismissed));
}

static void run_errand(Crew *crew)
{
    crew->errand(crew->errand_argument);
    exchange(&crew->has_errand, 0);
    ring(&crew->errand_bell);
}

static void serve(void *argument)
{
    Member *member = argument;
    Crew *crew = member->crew;
    for (;;) {
        sleep_until(crew, member->index ? needs_helpers : needs_leader, &member->bell);
        if (load(&crew->is_dismissed))
            break;

        bool has_unit = take_vector_unit();
        if (member->index)
            help(crew, member->index);
        else
            run_errand(crew);
        return_vector_unit(has_unit);
    }
    qurt_thread_exit(0);
}

static uint16_t own_priority(void)
{
    bool can_ask = qurt_thread_get_priority && qurt_thread_get_id;
    int priority = can_ask ? qurt_thread_get_priority(qurt_thread_get_id()) : 0;
    return priority > 0 && priority < LOWEST_PRIORITY ? (uint16_t)priority : USUAL_PRIORITY;
}

static bool start_member(Crew *crew, uint32_t index)
{
    uint8_t *stack = malloc(STACK_BYTES + VECTOR_BYTES);
    if (!stack)
        return false;

    Member *member = &crew->members[index];
    *member = (Member){.crew = crew, .index = index, .stack = stack};
    qurt_signal_init(&member->bell.signal);

    /* The negative values ask for the firmware's defaults. */
    ThreadAttributes attributes = {.name = "sinew",
                                   .affinity = (uint8_t)-1,
                                   .priority = own_priority(),
                                   .bus_priority = (uint8_t)-1,
                                   .trace_id = -2,
                                   .stack_size = STACK_BYTES,
                                   .stack = stack + -(uintptr_t)stack % VECTOR_BYTES};
    if (qurt_thread_create(&member->thread, &attributes, serve, member) == 0)
        return true;

    qurt_signal_destroy(&member->bell.signal);
    free(stack);
    return false;
}

Crew *crew_create(uint32_t size)
{
    Crew *crew = size >= 1 && size <= MOST_DSP_THREADS ? malloc(sizeof *crew) : NULL;
    if (!crew)
        return NULL;

    *crew = (Crew){.size = size};
    qurt_signal_init(&crew->errand_bell.signal);
    while (crew->started < size && start_member(crew, crew->started))
        crew->started++;
    if (crew->started == size)
        return crew;

    crew_free(crew);
    return NULL;
}

void crew_free(Crew *crew)
{
    if (!crew)
        return;

    exchange(&crew->is_dismissed, 1);
    for (uint32_t i = 0; i < crew->started; i++) {
        int status;
        ring(&crew->members[i].bell);
        qurt_thread_join(crew->members[i].thread, &status);
    }

    /* Until all have ended, one may still be ringing another's bell. */
    for (uint32_t i = 0; i < crew->started; i++) {
        qurt_signal_destroy(&crew->members[i].bell.signal);
        free(crew->members[i].stack);
    }
    qurt_signal_destroy(&crew->errand_bell.signal);
    free(crew);
}

void crew_lead(Crew *crew, void (*function)(void *), void *argument)
{
    crew->errand = function;
    crew->errand_argument = argument;
    exchange(&crew->has_errand, 1);
    ring(&crew->members[0].bell);
    sleep_until(crew, is_errand_done, &crew->errand_bell);
}

uint32_t crew_size(const Crew *crew)
{
    return crew ? crew->size : 1;
}

void crew_run(Crew *crew, uint32_t count, CrewTask *function, const void *context)
{
    if (crew_size(crew) == 1 || count <= 1) {
        for (uint32_t task = 0; task < count; task++)
            function(context, task, 0);
        return;
    }

    crew->function = function;
    crew->context = context;
    crew->count = count;
    finish_stores();
    exchange(&crew->unfinished, count);
    exchange(&crew->unclaimed, count);
    for (uint32_t i = 1; i < crew->size && i < count; i++)
        ring(&crew->members[i].bell);

    take_tasks(crew, 0);
    if (!spin_until(crew, is_loop_done))
        sleep_until(crew, is_loop_done, &crew->members[0].bell);
}
