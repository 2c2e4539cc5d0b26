/* Which of a repository's files sinew reads. */
#ifndef SINEW_CLI_HUB_CONTENTS_H
#define SINEW_CLI_HUB_CONTENTS_H

#include "cli/hub/snapshot.h"

typedef enum {
    CONTENTS_MODEL,
    CONTENTS_WITHOUT_WEIGHTS,
    CONTENTS_WEIGHTS,        /* as an adapter takes them from its base */
    CONTENTS_TOKENIZER,      /* as a policy takes it from its backbone */
    CONTENTS_CHAT_TOKENIZER, /* likewise, with its own chat template */
    CONTENTS_PROCESSOR,      /* likewise: the chat template and the image settings */
    CONTENTS_CONFIG          /* likewise */
} Contents;

/* Files by which a repository can be found on a mirror that has no listing. */
void guess_files(const HubName *name, FileList *guesses, Error *error);

/* Gets each file from the snapshot, and gives the path to load. Weights come last, so that no
 * snapshot has them without the rest. */
bool get_contents(Snapshot *snapshot, Contents contents, Path *path);

#endif
