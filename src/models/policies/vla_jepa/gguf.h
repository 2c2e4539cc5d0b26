/* vla.cpp's files of VLA-JEPA. They have only weights and sizes: the cameras, the prompt, the steps
 * and the statistics come from the LeRobot folder that was converted. */
#ifndef SINEW_MODELS_POLICIES_VLA_JEPA_GGUF_H
#define SINEW_MODELS_POLICIES_VLA_JEPA_GGUF_H

#include "models/import/import.h"

void import_vla_jepa_gguf(Import *import);

#endif
