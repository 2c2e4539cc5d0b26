/* Models from the Hugging Face hub, through its standard cache. */
#ifndef SINEW_CLI_HUB_PULL_H
#define SINEW_CLI_HUB_PULL_H

#include "base/file.h"

typedef enum {
    PULL_EVERYTHING,
    PULL_TOKENIZER /* for `sinew tokenize`: no weights, unless the model is a GGUF file */
} PullScope;

/* `sinew pull`: asks the hub for the current revision, and checks the files that are already here.
 * Gives the snapshot's folder, or the file if the model is a GGUF file. */
bool pull_model(const char *name, Path *path, Error *error);

/* For every other command. A path that exists is given back as it is. A hub name that is whole in
 * the cache needs no network; otherwise it is downloaded. */
bool resolve_model(const char *name, PullScope scope, Path *path, Error *error);

/* For a policy: downloads the tokenizer files and the backbone's config.json that it names, unless
 * the library would find them already. For any other path it does nothing. Failure is not fatal: it
 * gives a reason that the caller adds to the library's own message. `options` may be NULL. */
bool pull_policy_files(const char *path, const sinew_load_options *given, Error *error);

/* The same for the weights of an adapter's base. */
bool pull_adapter_base(const char *folder, const sinew_load_options *options, Error *error);

#endif
