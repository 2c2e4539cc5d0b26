/* The other models that a policy names. */
#ifndef SINEW_CLI_HUB_POLICY_NAMES_H
#define SINEW_CLI_HUB_POLICY_NAMES_H

#include "base/file.h"

/* Each is a path or a hub name, or is empty if the folder names none. */
typedef struct {
    Path tokenizer, backbone;
    Path base;            /* whose config.json has a GR00T fine-tune's sizes */
    bool needs_processor; /* the chat template and image settings of the tokenizer's model */
    bool needs_template;  /* the chat template alone */
    bool is_guess;        /* as the true name is inside an archive of weights */
} PolicyNames;

/* Damaged files name nothing. The library says what is wrong with them. */
PolicyNames read_policy_names(const char *folder);

/* The same for one of vla.cpp's files. Any other file names nothing. `base` is NULL, or the folder
 * that it was converted from. */
PolicyNames read_gguf_names(const char *path, const char *base);
bool is_policy_gguf(const char *path);

/* Whether a config.json is that of a model that sees. */
bool describes_tower(const char *config);

#endif
