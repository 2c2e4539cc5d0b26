/* A fixture's observation as LeRobot's preprocessor hands it to the policy. */
#ifndef SINEW_TESTS_PREPARED_H
#define SINEW_TESTS_PREPARED_H

#include "support/fixture.h"

/* For the cases with the default modes: ACT normalises images, and SmolVLA does not. */
sinew_prepared prepare_recorded(Fixture *fixture);

#endif
