/* The register-only rates, of each core alone and of all threads at once. */
#include "ceilings.h"

#include <math.h>
#include <sched.h>

#include "base/clock.h"

enum {
    TASK_OPERATIONS = 20 * 1000 * 1000,
    THREAD_TASKS = 50,
    RUN_OPERATIONS = THREAD_TASKS * TASK_OPERATIONS /* a few milliseconds */
};

static const char *const NAMES[] = {
    [OPERANDS_F32] = "f32", [OPERANDS_I16] = "i16", [OPERANDS_I8] = "i8"};

double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

double loop_rate(const Loop *loop, double operations)
{
    size_t passes = (size_t)operations / loop->operations;
    double start = thread_seconds();
    loop->run(passes);
    return (double)(passes * loop->operations) / (thread_seconds() - start) / 1e9;
}

static double best_rate(const Loop *loop, size_t runs)
{
    double best = 0;
    for (size_t run = 0; run < runs; run++)
        best = fmax(best, loop_rate(loop, RUN_OPERATIONS));
    return best;
}

bool choose_fastest_loops(Machine *machine)
{
    Loop loops[MAX_LOOPS];
    size_t count = list_loops(&machine->kernels, loops);
    if (count == 0)
        return fail(&machine->error, SINEW_UNSUPPORTED, "this processor has neither AVX2 nor NEON");

    double best[OPERANDS_COUNT] = {0};
    for (const Loop *loop = loops; loop < loops + count; loop++) {
        double rate = best_rate(loop, 3);
        if (rate > best[loop->operands]) {
            best[loop->operands] = rate;
            machine->fastest[loop->operands] = *loop;
        }
    }
    return true;
}

static void run_task(const void *context, size_t task, size_t worker)
{
    (void)task;
    (void)worker;
    const Loop *loop = context;
    loop->run(TASK_OPERATIONS / loop->operations);
}

/* Threads may share a core or a power limit, so this can be less than the sum of the cores. */
static double rate_together(const Machine *machine, const Loop *loop)
{
    size_t tasks = THREAD_TASKS * pool_threads(machine->pool);
    double best = 0;
    for (size_t run = 0; run < machine->runs; run++) {
        double start = clock_seconds();
        pool_run(machine->pool, tasks, run_task, loop);
        best = fmax(best, (double)tasks * TASK_OPERATIONS / (clock_seconds() - start) / 1e9);
    }
    return best;
}

/* Returns the fastest core's rate. */
static double write_cores(Machine *machine, const Loop *loop, const cpu_set_t *allowed)
{
    double best = 0;
    write_open(&machine->writer, "cores", '[');
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        if (!CPU_ISSET(core, allowed) || sched_setaffinity(0, sizeof one, &one) != 0)
            continue;

        double rate = best_rate(loop, machine->runs);
        write_number(&machine->writer, NULL, rate);
        best = fmax(best, rate);
    }
    write_close(&machine->writer, ']');
    sched_setaffinity(0, sizeof *allowed, allowed);
    return best;
}

bool measure_peaks(Machine *machine)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return fail(&machine->error, SINEW_UNSUPPORTED, "the system does not list its cores");

    JsonWriter *writer = &machine->writer;
    write_open(writer, "peak_gops", '{');
    for (Operands operands = 0; operands < OPERANDS_COUNT; operands++) {
        const Loop *loop = &machine->fastest[operands];
        write_open(writer, NAMES[operands], '{');
        write_text(writer, "instructions", loop->instructions);
        write_number(writer, "one_thread", write_cores(machine, loop, &allowed));
        write_number(writer, "all_threads", rate_together(machine, loop));
        write_close(writer, '}');
    }
    write_close(writer, '}');
    return true;
}
