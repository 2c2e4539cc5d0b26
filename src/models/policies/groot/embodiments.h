/* Which of GR00T's sets of weights and statistics a robot gets. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_EMBODIMENTS_H
#define SINEW_MODELS_POLICIES_GROOT_EMBODIMENTS_H

#include "models/policy.h"

/* The field of an object that is keyed by embodiment: the user's choice, or the only one. */
Json choose_embodiment(const PolicySource *source, Json by_tag);

/* The index of the weights for the user's choice, or else for the recorded tag. */
size_t find_embodiment(const PolicySource *source, Json mapping, const char *recorded,
                       size_t embodiments);

#endif
