/* What pi0 and pi0.5 make of a frame, and pi0.5 of its task and state. */
#ifndef SINEW_MODELS_POLICIES_PI_INPUTS_H
#define SINEW_MODELS_POLICIES_PI_INPUTS_H

#include "models/policies/pi/config.h"

/* How the frame is letterboxed and scaled for the tower. */
Layout pi_fit_frame(const PiConfig *c, const Picture *picture, const char *camera, Error *error);

/* The most that pi05_write_prompt adds to a task. */
size_t pi05_prompt_bytes(const PiConfig *c);

/* `state` has `size` normalised values. */
void pi05_write_prompt(const PiConfig *c, const char *task, const float *state, size_t size,
                       Prompt *prompt);

#endif
