/* OpenVLA-OFT. */
#include "models/policy.h"

const Architecture OPENVLA_OFT_ARCHITECTURE = {.type = "openvla_oft"};
