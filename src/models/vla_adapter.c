/* VLA-Adapter. */
#include "models/policy.h"

const Architecture VLA_ADAPTER_ARCHITECTURE = {.type = "vla_adapter"};
