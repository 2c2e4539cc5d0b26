/* What pi0 and pi0.5 make of a frame, and pi0.5 of its task and state. */
#ifndef SINEW_MODELS_PI_INPUTS_H
#define SINEW_MODELS_PI_INPUTS_H

#include "models/pi_config.h"

/* Fills the slot with the frame, letterboxed and scaled for the tower. */
void pi_fill_frame(const PiConfig *c, Runner *runner, Slot slot, const Picture *picture,
                   const char *camera);

/* The most that pi05_write_prompt adds to a task. */
size_t pi05_prompt_bytes(const PiConfig *c);

/* `state` has `size` normalised values. */
void pi05_write_prompt(const PiConfig *c, const char *task, const float *state, size_t size,
                       Prompt *prompt);

#endif
