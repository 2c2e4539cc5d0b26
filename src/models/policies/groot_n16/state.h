/* How GR00T N1.6 encodes its state, group by group. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_N16_STATE_H
#define SINEW_MODELS_POLICIES_GROOT_N16_STATE_H

#include "models/policies/groot/groups.h"

typedef struct {
    size_t size;
    bool is_angles; /* which give their sines, then their cosines */
    bool clips;
} StateGroup;

typedef struct {
    StateGroup *groups;
    size_t group_count;
    Bounds bounds;
    size_t encoded_size;
} StateEncoder;

/* `settings` are the processor_kwargs, and `names` the state's groups. */
StateEncoder read_state_encoder(const PolicySource *source, Groups groups, Json settings,
                                GroupList names);

/* In place. Angles are left as they are. */
void scale_state(const StateEncoder *encoder, float *state);

/* From a scaled state to the encoded_size values that the head takes. */
void encode_state(const StateEncoder *encoder, const float *state, float *row);

#endif
