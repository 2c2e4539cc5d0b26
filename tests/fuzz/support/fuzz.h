/* What every fuzzer shares. A fuzzer defines FUZZ_PLAN and LLVMFuzzerTestOneInput, and states what
 * must hold with require(). tests/fuzz/run runs it. */
#ifndef SINEW_TESTS_FUZZ_FUZZ_H
#define SINEW_TESTS_FUZZ_FUZZ_H

#include "support/fixture_test.h"

#include "base/file.h"

typedef struct {
    size_t longest_input;     /* in bytes; longer seeds are left out */
    size_t short_runs;        /* inputs beyond the seeds, for a second or two of CI */
    const char *const *words; /* its dictionary, which NULL ends; may be NULL */
    void (*write_seeds)(void);
    void (*set_up)(void); /* runs once before the first input; may be NULL */
} FuzzPlan;

extern const FuzzPlan FUZZ_PLAN;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *count, char ***arguments);

/* For a fuzzer that knows its input's structure. It may fall back on libFuzzer's own mutations. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

void seed_bytes(const void *bytes, size_t size);
void seed_text(const char *text);

/* `pattern` is a glob below tests/fixtures, such as "pickle/values_?.pkl", and must match. */
void seed_files(const char *pattern);
void for_each_fixture_file(const char *pattern, void (*visit)(const char *path));

/* A folder that lasts as long as the program, and a file there. */
const char *scratch_folder(void);
Path scratch_file(const char *name, const void *bytes, size_t size);

/* Requires that the result agrees with the error, and that a refusal has a message of one line.
 * Returns `succeeded`. */
bool check_outcome(bool succeeded, const Error *error);

#endif
