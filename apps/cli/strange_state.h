/* A state that is unlike the training data. */
#ifndef SINEW_CLI_STRANGE_STATE_H
#define SINEW_CLI_STRANGE_STATE_H

#include "sinew.h"

/* On standard error, if the state is far from the training data or seems to be in other units. */
void warn_of_strange_state(const sinew_model_info *info, const float *state);

#endif
