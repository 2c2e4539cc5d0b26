/* Evo-1 as its authors save it, and as vla.cpp converts that, under the names of LeRobot's port. */
#ifndef SINEW_MODELS_EVO1_FILES_H
#define SINEW_MODELS_EVO1_FILES_H

#include "models/import.h"

/* The document that a GGUF file's keys make, in place of the backbone's config.json. */
#define EVO1_BACKBONE_DOCUMENT "InternVL's config.json"

bool import_evo1(Import *import);
void import_evo1_gguf(Import *import);

#endif
