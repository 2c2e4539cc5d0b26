/* A case of tests/fixtures/vla_cpp: a tiny policy and its recording, with the GGUF file that
 * vla.cpp's converter made of it. Any failure fails the test. */
#ifndef SINEW_TESTS_CONVERTED_H
#define SINEW_TESTS_CONVERTED_H

#include "support/fixture.h"

#define CONVERTED_CASES SOURCE_DIR "/tests/fixtures/vla_cpp"

typedef struct {
    Fixture *fixture;           /* of the source, but its `model` is the GGUF file */
    sinew_load_options options; /* those of case.json */
    Path folder;                /* which holds the GGUF files and nothing else */
} Converted;

Converted *converted_open(const char *name);
void converted_close(Converted *converted);

/* A cmocka test that finds the named case's Converted in its state. */
#define CONVERTED_TEST(test, name)                                                                 \
    ((struct CMUnitTest){#test " on " name, test, converted_set_up, converted_tear_down, name})

int converted_set_up(void **state);
int converted_tear_down(void **state);

/* Overwrites the first `old` in the GGUF file with a text of the same length. */
void edit_converted(const Converted *converted, const char *old, const char *new);

#endif
