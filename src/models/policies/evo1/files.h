/* Evo-1 as its authors save it, and as vla.cpp converts that, under the names of LeRobot's port. */
#ifndef SINEW_MODELS_POLICIES_EVO1_FILES_H
#define SINEW_MODELS_POLICIES_EVO1_FILES_H

#include "models/import/import.h"

bool import_evo1(Import *import);
void import_evo1_gguf(Import *import);

/* For both, as a rule's `rest`. */
extern const NameRule EVO1_TOWER_LAYER[];

#endif
