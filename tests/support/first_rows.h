#ifndef SINEW_TESTS_FIRST_ROWS_H
#define SINEW_TESTS_FIRST_ROWS_H

#include "support/fixture_policy.h"

/* Requires `action_rows` to give the bytes of the whole chunk's first rows and to write no others,
 * from a seed, from the whole chunk's noise, and from only those rows of it. */
void expect_exact_first_rows(const Fixture *fixture, sinew_load_options options);

#endif
