/* Real-time chunking: from a caller's sinew_overlap to what a policy is given. */
#ifndef SINEW_API_OVERLAP_H
#define SINEW_API_OVERLAP_H

#include "api/session.h"

/* A LeRobot config's rtc_config, or zeros. */
sinew_guidance read_guidance(Json config);

bool check_guidance(const sinew_guidance *guidance, Error *error);
bool check_takes_overlap(const sinew_model *model, Error *error);

/* With the checkpoint's values, or else the usual ones, in place of zeros. */
sinew_guidance settled_guidance(const sinew_model *model, sinew_guidance guidance, size_t delay);

/* `given` may be NULL. Relative rows are moved to `state`, unless that is NULL. */
bool take_overlap(sinew_session *session, const sinew_overlap *given, const float *state,
                  PolicyInput *input, Error *error);

#endif
