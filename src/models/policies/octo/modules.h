/* Octo's config gives each part as a Python class and its keyword arguments. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_OCTO_MODULES_H
#define SINEW_MODELS_POLICIES_OCTO_MODULES_H

#include "models/shared/settings.h"

#define OTHER_CHOICE "sinew does not run Octo with that choice"

/* Only Octo's own class of that name. */
bool is_module(Json spec, const char *name);
void refuse_module(Json spec, const char *supported);

/* Refuses any key that the list, which ends with NULL, does not have. */
void require_options(Json options, const char *const *known);

/* Its keyword arguments, which must all be known. */
Json module_options(Json spec, const char *const *known);

#endif
