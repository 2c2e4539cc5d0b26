/* Tells the versions of GR00T apart, and finds a fine-tune's base. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_VERSIONS_H
#define SINEW_MODELS_POLICIES_GROOT_VERSIONS_H

#include "base/file.h"
#include "models/policy.h"

#define GROOT_N15_PACK_STEP "groot_pack_inputs_v3"

/* LeRobot gives N1.5 and N1.7 the type "groot". NVIDIA's folders have only a model_type. */
bool is_groot_n15(const char *folder, Json config);
bool is_groot_n16(const char *folder, Json config);
bool is_groot_n17(const char *folder, Json config);

/* Finds the config.json of a fine-tune's base. Finding none is no error if the base is NVIDIA's
 * model `published`, whose sizes the caller knows. */
bool find_groot_base(const PolicySource *source, const char *published, Path *path);

#endif
