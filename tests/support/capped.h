/* Work in a child process that may take only so much memory and processor time. */
#ifndef SINEW_TESTS_CAPPED_H
#define SINEW_TESTS_CAPPED_H

#include "base/error.h"

typedef struct {
    size_t megabytes; /* of heap and other writable memory; mapped files do not count */
    unsigned seconds;
} Caps;

/* Returns the error that the job leaves, and fails the test if the child is killed. Sanitizers
 * need far more of both, so they run without the caps. */
Error run_capped(Caps caps, void (*job)(const void *context, Error *error), const void *context);

#endif
