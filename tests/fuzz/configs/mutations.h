/* Chooses edits, as edits.h describes them, that a model's code may not expect. */
#ifndef SINEW_TESTS_FUZZ_CONFIGS_MUTATIONS_H
#define SINEW_TESTS_FUZZ_CONFIGS_MUTATIONS_H

#include "format/json.h"

/* Adds, changes or drops one of the list. `files` is what was seen of this model, and `others` is
 * an object of the same for every model, whose values it may borrow. */
void mutate_edits(json_object *edits, json_object *files, json_object *others, unsigned seed);

#endif
