/* One survey runs the scenario without faults, and forks at each call: the child sees it fail.
 * Early calls are cheaper to reach again from the start, and a fork would lose other threads and
 * share the offsets of open files. Such calls are noted, and one child replays them all. */
#include "support/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture_test.h"

#include "base/sizes.h"

enum {
    EARLY_CALLS = 4000,
    MAX_REPLAYS = 1 << 18,
    MAX_EXPLAINED = 6,
    MAX_CALLERS = 48,
    CHAIN_BITS = 14,
    WATCHED_DESCRIPTORS = 64,
    SECONDS_UNTIL_HUNG = 300
};

typedef struct {
    FaultKind kind;
    int cause;
    sinew_status status;
    const char *mention;
    bool may_last;
} Fault;

typedef struct {
    size_t call; /* from 1 */
    bool lasts;
} Strike;

typedef struct {
    size_t blocks, mapped_bytes, threads, descriptors;
} Census;

/* Shared with the children. */
typedef struct {
    size_t injected, refused, wrong;
    size_t replayed;
    Strike first_wrong[MAX_EXPLAINED];
} Tally;

Holdings holdings;

static struct {
    Scenario scenario;
    Fault fault;
    Digest expected;
    Census before;
    Tally *tally;

    atomic_bool is_armed;
    atomic_size_t calls, replay_count;
    Strike *replays;
    _Atomic uint64_t chains[1 << CHAIN_BITS]; /* hashes of those that were met */

    Strike strike; /* only a child has one */
    bool is_loud;
} sweep;

static Census take_census(void)
{
    struct pollfd descriptors[WATCHED_DESCRIPTORS];
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++)
        descriptors[i] = (struct pollfd){.fd = i};
    poll(descriptors, WATCHED_DESCRIPTORS, 0);

    Census census = {holdings.blocks, holdings.mapped_bytes, holdings.threads, 0};
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++)
        census.descriptors += descriptors[i].revents != POLLNVAL;
    return census;
}

static void print_callers(void)
{
    void *callers[MAX_CALLERS];
    backtrace_symbols_fd(callers, backtrace(callers, MAX_CALLERS), STDERR_FILENO);
}

static bool is_new_chain(void)
{
    void *callers[MAX_CALLERS];
    uint64_t hash = 0;
    for (int i = backtrace(callers, MAX_CALLERS); i-- > 0;)
        hash = (hash + (uintptr_t)callers[i]) * UINT64_C(0x9e3779b97f4a7c15);

    /* Two chains that share a place take turns to be new, so none is missed. */
    return atomic_exchange(&sweep.chains[hash >> (64 - CHAIN_BITS)], hash) != hash;
}

static bool names_the_fault(const Error *error)
{
    if (error->status == sweep.fault.status && strstr(error->message, sweep.fault.mention))
        return true;
    return sweep.scenario.may_fail_as_device && strstr(error->message, "NPU") &&
           error->status != SINEW_BAD_INPUT && error->status != SINEW_NOT_FINITE;
}

static const char *complaint_about(const RunResult *outcome, Census after)
{
    bool has_result = outcome->bytes.text[0] != '\0';
    if (has_result && strcmp(outcome->bytes.text, sweep.expected.text) != 0)
        return "another result";
    if (failed(&outcome->error) ? !names_the_fault(&outcome->error) : !has_result)
        return "a wrong error";
    return memcmp(&after, &sweep.before, sizeof after) != 0 ? "a leak" : NULL;
}

/* In a child, which ends here if anything is wrong. */
static void judge(const RunResult *outcome)
{
    Census after = take_census();
    const char *complaint = complaint_about(outcome, after);
    if (sweep.is_loud)
        fprintf(stderr,
                "It gave %s: status %d, \"%s\"; %zd blocks, %zd mapped bytes, %zd threads and %zd "
                "descriptors are left.\n",
                complaint ? complaint : "no fault this time", (int)outcome->error.status,
                outcome->error.message, after.blocks - sweep.before.blocks,
                after.mapped_bytes - sweep.before.mapped_bytes,
                after.threads - sweep.before.threads, after.descriptors - sweep.before.descriptors);

    if (complaint || sweep.is_loud)
        _exit(EXIT_FAILURE);
    sweep.tally->injected += sweep.calls >= sweep.strike.call;
    sweep.tally->refused += failed(&outcome->error);
}

static void on_crash(int number)
{
    if (sweep.is_loud) {
        dprintf(STDERR_FILENO, "It ended by signal %d in:\n", number);
        print_callers();
    }
    _exit(EXIT_FAILURE);
}

static pid_t start_child(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGALRM};
    pid_t child = fork();

    /* cmocka's handlers would go on to the next test. */
    for (size_t i = 0; child == 0 && i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
    return child;
}

static bool ends_well(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void count_wrong(Strike strike)
{
    if (sweep.tally->wrong < MAX_EXPLAINED)
        sweep.tally->first_wrong[sweep.tally->wrong] = strike;
    sweep.tally->wrong++;
}

static void take_strike(Strike strike)
{
    sweep.strike = strike;
    alarm(SECONDS_UNTIL_HUNG);
}

static void try_strike(Strike strike)
{
    if (strike.call <= EARLY_CALLS || holdings.threads != sweep.before.threads ||
        take_census().descriptors != sweep.before.descriptors) {
        sweep.replays[sweep.replay_count++ % MAX_REPLAYS] = strike;
        return;
    }

    pid_t child = start_child();
    if (child == 0)
        take_strike(strike);
    else if (!ends_well(child))
        count_wrong(strike);
}

static void survey(size_t call)
{
    bool is_first = is_new_chain();
    if (is_first || !sweep.scenario.is_sample)
        try_strike((Strike){call, .lasts = false});
    if (is_first && sweep.fault.may_last && sweep.strike.call == 0)
        try_strike((Strike){call, .lasts = true});
}

bool fault_strikes(FaultKind kind)
{
    if (!sweep.is_armed || kind != sweep.fault.kind)
        return false;

    int own_errno = errno;
    size_t call = ++sweep.calls;
    if (sweep.strike.call == 0)
        survey(call);

    Strike strike = sweep.strike;
    if (sweep.is_loud && call == strike.call)
        print_callers();

    bool strikes = call == strike.call || (strike.lasts && call > strike.call);
    errno = strikes ? sweep.fault.cause : own_errno;
    return strikes;
}

bool faults_end(void)
{
    sweep.is_armed = false;
    return sweep.strike.lasts;
}

/* The loader holds its last message in allocated memory until it has been asked twice. */
static void forget_loader_errors(void)
{
    while (dlerror())
        continue;
}

static RunResult run_armed(void)
{
    forget_loader_errors();
    sweep.calls = 0;
    sweep.before = take_census();
    sweep.is_armed = true;
    RunResult outcome = sweep.scenario.run(sweep.scenario.context);
    faults_end();
    forget_loader_errors();
    if (sweep.strike.call > 0)
        judge(&outcome);
    return outcome;
}

/* After a child that went wrong, another goes on with the next. */
static void replay_all(size_t count)
{
    size_t *next = &sweep.tally->replayed;
    for (*next = 0; *next < count; ++*next) {
        pid_t child = start_child();
        for (; child == 0 && *next < count; ++*next) {
            take_strike(sweep.replays[*next]);
            run_armed();
        }
        if (child == 0)
            _exit(EXIT_SUCCESS);
        if (!ends_well(child))
            count_wrong(sweep.replays[smaller(*next, count - 1)]);
    }
}

static void explain(Strike strike)
{
    fprintf(stderr, "Call %zu failed %s with \"%s\" in:\n", strike.call,
            strike.lasts ? "from then on" : "once", strerror(sweep.fault.cause));
    pid_t child = start_child();
    if (child == 0) {
        sweep.is_loud = true;
        take_strike(strike);
        run_armed();
    }
    ends_well(child);
}

static void try_fault(Fault fault)
{
    sweep.fault = fault;
    sweep.replay_count = 0;
    sweep.replays = calloc(MAX_REPLAYS, sizeof *sweep.replays);
    require(sweep.replays, "out of memory");
    for (size_t i = 0; i < COUNT_OF(sweep.chains); i++)
        sweep.chains[i] = 0;

    RunResult outcome = run_armed();
    if (sweep.strike.call > 0)
        _exit(EXIT_SUCCESS);

    const char *complaint = complaint_about(&outcome, take_census());
    replay_all(smaller(sweep.replay_count, MAX_REPLAYS));
    free(sweep.replays);
    for (size_t i = 0; i < smaller(sweep.tally->wrong, MAX_EXPLAINED); i++)
        explain(sweep.tally->first_wrong[i]);

    require(!complaint, "a run without faults gave %s", complaint);
    require(sweep.replay_count <= MAX_REPLAYS, "there are too many calls to replay");
    require(sweep.tally->wrong == 0, "%zu failures went wrong; addr2line -f names their callers",
            sweep.tally->wrong);
}

static size_t try_faults(Scenario scenario, const char *what, const Fault *faults, size_t count)
{
#ifdef HAS_THREAD_SANITIZER
    skip();
#endif

    /* The C library keeps some of what a first run and a first backtrace allocate. */
    backtrace(&(void *){NULL}, 1);
    RunResult outcome = scenario.run(scenario.context);
    require(!failed(&outcome.error), "%s", outcome.error.message);
    sweep.scenario = scenario;
    sweep.expected = outcome.bytes;
    if (!sweep.tally)
        sweep.tally =
            mmap(NULL, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(sweep.tally != MAP_FAILED, "out of memory");
    *sweep.tally = (Tally){0};

    for (size_t i = 0; i < count; i++)
        try_fault(faults[i]);
    print_message("injected %zu failures into %zu %s%s, and %zu of them were done without\n",
                  sweep.tally->injected, (size_t)sweep.calls, what,
                  scenario.is_sample ? " as a sample" : "",
                  sweep.tally->injected - sweep.tally->refused);
    return sweep.tally->injected;
}

size_t sweep_memory(Scenario scenario)
{
    const Fault fault = {FAULT_MEMORY, ENOMEM, SINEW_OUT_OF_MEMORY, "memory", true};
    return try_faults(scenario, "allocations", &fault, 1);
}

size_t sweep_threads(Scenario scenario)
{
    const Fault fault = {FAULT_THREADS, EAGAIN, SINEW_OUT_OF_MEMORY, "thread", true};
    return try_faults(scenario, "starts of threads", &fault, 1);
}

/* Where every call is forbidden, a folder outside the checkpoint is closed, and counts as absent.
 */
size_t sweep_files(Scenario scenario)
{
    const Fault faults[] = {{FAULT_FILES, EIO, SINEW_BAD_FILE, "Input/output error", true},
                            {FAULT_FILES, EACCES, SINEW_BAD_FILE, "Permission denied", false},
                            {FAULT_FILES, ENOMEM, SINEW_OUT_OF_MEMORY, "memory", false}};
    return try_faults(scenario, "file operations", faults, COUNT_OF(faults));
}
