/* Fails the Nth call of a kind, for every N. The first from each chain of callers is also tried
 * with all later calls failing. They run in child processes, and the program must include
 * failing_calls.h. */
#ifndef SINEW_TESTS_FAULTS_H
#define SINEW_TESTS_FAULTS_H

#include <stdatomic.h>

#include "base/digest.h"
#include "base/error.h"

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define HAS_THREAD_SANITIZER
#define HAS_SANITIZER
#elif defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define HAS_SANITIZER
#endif

typedef enum {
    FAULT_MEMORY = 1,
    FAULT_THREADS,
    FAULT_FILES
} FaultKind;

/* A run that recovers from its error has both. */
typedef struct {
    Error error;
    Digest bytes; /* empty if there is no result */
} RunResult;

typedef struct {
    /* It releases all that it takes, and does not fail the test. */
    RunResult (*run)(const void *context);
    const void *context;

    /* Of the calls from one chain of callers, only the first fails. */
    bool is_sample;

    /* The NPU's stand-in meets faults too, and reports them as a device would. */
    bool may_fail_as_device;
} Scenario;

/* Each failure must end in an error that names it, or in the bytes of a run without any, and must
 * leave no block, mapping, descriptor or thread. These print and return the count of failures.
 * Under TSan they skip the test. */
size_t sweep_memory(Scenario scenario);
size_t sweep_threads(Scenario scenario);
size_t sweep_files(Scenario scenario);

/* No more calls fail in this run. Returns whether it should go on to show that it recovers, which
 * is asked once for each chain of callers. */
bool faults_end(void);

/* ---- For the functions that replace the C library's ---- */

/* Whether this call is to fail. If so, errno is set. */
bool fault_strikes(FaultKind kind);

typedef struct {
    atomic_size_t blocks, mapped_bytes, threads;
} Holdings;

extern Holdings holdings;

#endif
