/* A caller that does some of a policy's steps itself, exactly as the library would. */
#ifndef SINEW_TESTS_CALLER_H
#define SINEW_TESTS_CALLER_H

#include "support/fixture.h"

typedef struct Caller Caller;

Caller *caller_open(const sinew_model *model, const char *folder);
void caller_close(Caller *caller);

/* Frees what the steps have made so far. */
void caller_forget(Caller *caller);

int32_t caller_token(const Caller *caller, const char *text);

/* Each takes over one step, and they go in this order. An observation that the library would refuse
 * keeps its fault. Frames must be packed RGB. */
void caller_tokenize(Caller *caller, sinew_observation *observation);
void caller_normalise_state(Caller *caller, sinew_observation *observation);
void caller_make_floats(Caller *caller, sinew_observation *observation);

/* It knows GR00T N1.7's steps in a folder of LeRobot's, VLA-JEPA's and Diffusion Policy's, for
 * pixels that are not normalised first, and asks a policy that LeRobot lacks for its first camera's
 * view. It leaves other frames as they are. */
void caller_resize(Caller *caller, sinew_observation *observation);

/* `state` is in the robot's units. */
void caller_unnormalise(const Caller *caller, const float *state, float *chunk);

/* The last of caller_unnormalise's steps, for Evo-1. */
void caller_binarise_gripper(const Caller *caller, float *chunk);

/* The frames as the recording's network saw them, in the policy's order, as floats from 0 to 1. For
 * a policy whose views are square and run from -1 to 1. */
void take_recorded_views(Fixture *fixture, const sinew_model *model,
                         sinew_observation *observation);

#endif
