/* Judges a tiny policy against LeRobot's recording. */
#ifndef SINEW_TESTS_PARITY_POLICY_H
#define SINEW_TESTS_PARITY_POLICY_H

#include "support/fixture_policy.h"

/* Requires every stage to meet the tolerance of the options' precision. */
void expect_policy_parity(Fixture *fixture, sinew_load_options options);

#endif
