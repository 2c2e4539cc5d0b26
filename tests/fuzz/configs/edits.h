/* Changes to a model's files, made to what each reader returns so that no file is written.
 *
 * An edit is a JSON list: a file, the keys and indices that lead to a place in it, and a value.
 *
 *     ["backbone/config.json", "text_config", "head_dim", 0]
 *
 * GGUF metadata and a torch archive's values count as JSON, and so does a string that holds an
 * object. "FILE shapes" maps the names of a file's tensors to their sides, which may only shrink.
 */
#ifndef SINEW_TESTS_FUZZ_CONFIGS_EDITS_H
#define SINEW_TESTS_FUZZ_CONFIGS_EDITS_H

#include "format/json.h"

/* As a value, this removes a field or a tensor, or ends a list. */
#define ABSENT "(absent)"

/* Until edits_end, files that are opened get this list of edits. They are named by what follows
 * `root`'s first folder. Unless `seen` is NULL, that object gets each file's contents under its
 * name, with a null for each key that was looked for in vain. */
void edits_begin(const char *root, json_object *edits, json_object *seen);
void edits_end(void);

/* Whether any model has looked for a key of this name while its files were being seen. */
bool is_known_key(const char *key);

/* The object that a string spells, or NULL. Release it with json_object_put. */
json_object *spelled_object(json_object *value);

json_object *copy_of(json_object *value);

#endif
