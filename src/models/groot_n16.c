/* GR00T N1.6. */
#include "models/policy.h"

const Architecture GROOT_N16_ARCHITECTURE = {.type = "groot"};
