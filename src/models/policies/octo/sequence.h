/* The rows of Octo's transformer. Each is the sum of a token and a position, from two tables:
 *
 *     tokens:     a row of zeros, the task, then the inputs that each tick has, oldest first
 *     positions:  the task's, the readouts' for each tick, then each input's for each tick */
#ifndef SINEW_MODELS_POLICIES_OCTO_SEQUENCE_H
#define SINEW_MODELS_POLICIES_OCTO_SEQUENCE_H

#include "models/policies/octo/config.h"

/* The indices into both tables, each row's visible range, and the last tick's readouts. */
typedef struct {
    Slot tokens, positions, visible, kept;
} OctoSequence;

OctoSequence declare_octo_sequence(Graph *g);

/* `tokens` is that table without its zeros. Gives the last tick's readouts. */
Value octo_readouts(Scope s, const OctoConfig *c, size_t ticks, OctoSequence slots, Value tokens);

void limit_octo_sequence(const OctoConfig *c, size_t ticks, OctoSequence slots, SlotLimits *limits);

/* Each tick has a bit for each of its inputs. One from before the episode has none, but its
 * readouts and its copy of the task are still seen. */
void fill_octo_sequence(const OctoConfig *c, const uint32_t *inputs, size_t ticks,
                        OctoSequence slots, Runner *runner);

size_t count_octo_tokens(const OctoInputs *inputs, uint32_t present);

#endif
