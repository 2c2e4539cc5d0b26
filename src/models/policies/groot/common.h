/* What the versions of GR00T have in common, outside the action head. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_COMMON_H
#define SINEW_MODELS_POLICIES_GROOT_COMMON_H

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

/* The field of an object that is keyed by embodiment: the user's choice, or the only one. */
Json choose_embodiment(const PolicySource *source, Json by_tag);

/* The index of the weights for the user's choice, or else for the recorded tag. */
size_t find_embodiment(const PolicySource *source, Json mapping, const char *recorded,
                       size_t embodiments);

/* From a step's "<key>.<low>" and "<key>.<high>". The size is 0 if it has neither. */
Bounds read_step_bounds(const PolicySource *source, const ProcessorStep *step, const char *key,
                        const char *low, const char *high);

/* Min-max scaling, under which a value that never varied becomes 0. */
float to_unit_range(float value, float low, float high);
float from_unit_range(float value, float low, float high);

/* Writes the sine of each angle, and then the cosine of each. */
void encode_angles(const float *angles, size_t count, float *encoded);

/* The middle of each range. */
float *typical_values(const PolicySource *source, Bounds bounds);

#endif
