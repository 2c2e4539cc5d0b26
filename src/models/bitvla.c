/* BitVLA. */
#include "models/policy.h"

const Architecture BITVLA_ARCHITECTURE = {.type = "bitvla"};
