/* Octo. */
#include "models/policy.h"

const Architecture OCTO_ARCHITECTURE = {.type = "octo"};
