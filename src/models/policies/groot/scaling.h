/* How GR00T scales and encodes a robot's values. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_SCALING_H
#define SINEW_MODELS_POLICIES_GROOT_SCALING_H

#include "models/policy.h"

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
