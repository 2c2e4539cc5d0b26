/* `adapt_to_pi_aloha`: between the joints of an Aloha robot and those that pi0 was trained on.
 * LeRobot applies both directions to normalised values. */
#ifndef SINEW_MODELS_POLICIES_SMOLVLA_ALOHA_H
#define SINEW_MODELS_POLICIES_SMOLVLA_ALOHA_H

enum {
    ALOHA_JOINTS = 14
};

void aloha_adapt_state(float *state);
void aloha_adapt_action(float *action);

#endif
