/* Proves that every instruction set here gives the portable kernel's bytes, on ragged sizes and
 * against guard pages, or else times each one. */
#ifndef SINEW_TESTS_KERNEL_CASES_H
#define SINEW_TESTS_KERNEL_CASES_H

#include "support/trial.h"

/* Returns the operations that one call stands for: arithmetic for products, else elements. */
typedef size_t Case(const Kernels *kernels, Trial *trial, int variant);

typedef struct {
    const char *name;
    Case *run;
    int variant;
} NamedCase;

/* Every table of kernels that this machine can run or simulate, the portable one first. */
const Kernels *every_kernel_table(size_t *count);

/* A test program's main function. `option` is "--time", "--quick" or NULL. */
int run_kernel_cases(NamedCase *cases, size_t count, const char *option);

#endif
