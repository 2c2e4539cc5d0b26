/* A folder of a repository, and the groups of files that several kinds of model have. */
#ifndef SINEW_CLI_HUB_FOLDER_H
#define SINEW_CLI_HUB_FOLDER_H

#include "cli/hub/snapshot.h"

#define CONFIG "config.json"

typedef struct {
    Snapshot *snapshot;
    Path prefix; /* empty, or with a slash at its end */
} Folder;

Folder subfolder(const Folder *folder, const char *prefix);
Path path_of(const Folder *folder, const char *file);

/* Whether the repository lists it, or the cache has it. */
bool is_known(const Folder *folder, const char *file);
bool has_safetensors(const Folder *folder);

bool get_file(const Folder *folder, const char *file, Need need);

/* Every listed file that fits the pattern, whose * stops at a slash. */
void get_matching(const Folder *folder, const char *pattern);

/* The best of the forms that the folder has. */
const char *tokenizer_file(const Folder *folder);
bool get_tokenizer(const Folder *folder, Need need);

/* The same with its settings. */
bool get_backbone_tokenizer(const Folder *folder, Need need);

/* The same with its chat template, which may be in those settings instead. */
void get_chat_tokenizer(const Folder *folder, Need need);

/* model.safetensors, or the shards in its index. */
void get_weights(const Folder *folder);

#endif
