/* The files that a policy takes from the model that it names, or from the user's --backbone. They
 * may also have been copied along with the tokenizer. Errors latch in the config's. */
#ifndef SINEW_MODELS_BACKBONES_FILES_H
#define SINEW_MODELS_BACKBONES_FILES_H

#include "base/file.h"
#include "models/policy.h"

/* Finds the config.json. If the named model's is built in, finding none is no error. */
bool find_backbone_config(const PolicySource *source, const char *name, bool is_built_in,
                          Path *path);

/* The folder that holds the first of `files` to be found. NULL ends them. */
Path find_backbone_folder(const PolicySource *source, const char *name, const char *const *files);

/* A user's turn of pictures and text. */
typedef struct {
    size_t pictures;
    const char *mark; /* what the template must write once for each picture, or NULL */
    bool opens_answer;
    bool starts_with_text;
} TurnPlan;

/* What the chat template writes around that text. */
typedef struct {
    char before[2048], after[512];
} ChatTurn;

/* False unless the rendered text has the probe once, and both sides fit. */
bool split_at_probe(ChatTurn *turn, const char *text, const char *probe);

/* Rendering allocates, so it is done once, and a request only puts its text in. */
void find_chat_turn(ChatTurn *turn, const PolicySource *source, const char *name, TurnPlan plan);

#endif
