/* Observations for the commands, and sessions that fit them. All live in the context's region. */
#ifndef SINEW_CLI_INPUTS_H
#define SINEW_CLI_INPUTS_H

#include "cli/commands.h"

bool observation_from_arguments(const Context *context, sinew_observation *observation);

/* Its pixels are NULL after an error. */
sinew_frame made_up_frame(const Context *context, size_t width, size_t height, size_t variant);

/* Patterned frames of the declared sizes, a typical state, and a task of about 12 tokens. */
bool made_up_observation(const Context *context, sinew_observation *observation);

/* The user's choices, with room for the observation's frames if there is one. */
sinew_session_options session_options(const Context *context, const sinew_observation *observation);

/* With room for the whole chunk, so that it serves any --actions. */
float *allocate_chunk(const Context *context);
bool predict_chunk(const Context *context, sinew_session *session,
                   const sinew_observation *observation, float *chunk);

/* Those that the checkpoint draws, whatever the options. */
size_t whole_noise_rows(const sinew_model_info *info);

#endif
