/* TurboVLA. */
#include "models/policy.h"

const Architecture TURBOVLA_ARCHITECTURE = {.type = "turbovla"};
