/* Hugging Face's cache, and the files that a checkpoint takes from another model. Nothing here uses
 * the network. */
#ifndef SINEW_FORMAT_HUB_H
#define SINEW_FORMAT_HUB_H

#include "base/file.h"

#define TOOL_TEMPLATE_FILE "additional_chat_templates/tool_use.jinja"

enum {
    TOKENIZER_FORMS = 5
};

/* The files that can hold a tokenizer, the best first. */
extern const char *const TOKENIZER_FILES[TOKENIZER_FORMS];

typedef struct {
    char text[65];
} Commit;

/* The path in an environment variable, if that is set. */
bool hub_path_variable(const char *variable, Path *path);

/* Where Hugging Face's tools keep the token and, by default, the cache. */
Path hub_home(void);

/* Where the cache keeps every revision of `name` ("owner/model"). It need not exist. */
Path hub_model_folder(const char *name);

/* The commit that the cache has for a branch or a tag. */
bool hub_read_reference(const char *name, const char *revision, Commit *commit);

/* The folder in Hugging Face's cache with the main revision of `name` ("owner/model"). */
bool hub_cache_folder(const char *name, Path *folder);

/* The same for a branch, a tag or a commit. */
bool hub_revision_folder(const char *name, const char *revision, Path *folder);

/* `source` is what a checkpoint records: a path, which is tried first from the checkpoint's own
 * folder, or a Hugging Face name. */
bool find_model_file(const char *checkpoint, const char *source, const char *file, Path *found);

/* The same for any of the TOKENIZER_FILES. */
bool find_tokenizer_file(const char *checkpoint, const char *source, Path *found);

/* In that folder alone. */
bool holds_tokenizer(const char *folder, Path *found);

/* Whether `source` is the model, or a path to a copy of it on the machine that did the training. */
bool names_model(const char *source, const char *model);

/* Another file in the same folder. */
Path sibling_path(const char *path, const char *file);

#endif
