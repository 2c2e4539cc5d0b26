/* Loads a model and runs it once, on inputs that follow from what it says of itself. */
#ifndef SINEW_TESTS_FUZZ_CONFIGS_INFERENCE_H
#define SINEW_TESTS_FUZZ_CONFIGS_INFERENCE_H

#include "base/error.h"

/* Returns the first refusal, if there is one. */
Error load_and_run(const char *path, sinew_load_options options);

#endif
