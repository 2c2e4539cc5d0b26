#include "cli/hub/authors_files.h"

#include <string.h>

#include "base/sizes.h"
#include "cli/hub/policy_names.h"
#include "format/hub.h"

static void get_prismatic(const Folder *folder, bool has_weights)
{
    get_chat_tokenizer(folder, NEED_EXPECTED);
    get_file(folder, DATASET_STATISTICS, NEED_OPTIONAL);
    get_file(folder, "preprocessor_config.json", NEED_EXPECTED);
    get_file(folder, "processor_config.json", NEED_SPARE);
    if (!has_weights)
        return;

    get_matching(folder, "action_head*checkpoint*.pt");
    get_matching(folder, "proprio_projector*checkpoint*.pt");
    get_matching(folder, "vision_backbone*checkpoint*.pt");
    get_weights(folder);
}

static void get_evo1(const Folder *folder)
{
    get_file(folder, EVO1_STATISTICS, NEED_EXPECTED);
    get_file(folder, is_known(folder, EVO1_PLAIN_FILE) ? EVO1_PLAIN_FILE : EVO1_DEEPSPEED_FILE,
             NEED_EXPECTED);
}

/* Of one that was not exported, the library needs only the config to say so. */
static void get_octo(const Folder *folder, bool has_weights)
{
    if (!has_safetensors(folder))
        return;

    get_file(folder, DATASET_STATISTICS, NEED_EXPECTED);
    get_matching(folder, "tokenizer/*");
    if (has_weights)
        get_weights(folder);
}

/* The release has a checkpoint for each robot, and the library chooses between them. */
static void get_turbovla(const Folder *folder)
{
    static const char *const patterns[] = {"config.yaml",
                                           "*stat*.json",
                                           "*.pt*",
                                           "*.safetensors",
                                           "checkpoints/*.pt*",
                                           "checkpoints/*.safetensors",
                                           "checkpoints/*/config.yaml",
                                           "checkpoints/*/*stat*.json",
                                           "checkpoints/*/*.pt*",
                                           "checkpoints/*/*.safetensors"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        get_matching(folder, patterns[i]);
}

/* The library opens Evo-1's and TurboVLA's archives even for their tokenizers. */
void get_authors_files(const Folder *folder, AuthorsLayout layout, bool has_weights)
{
    if (layout == LAYOUT_PRISMATIC)
        get_prismatic(folder, has_weights);
    else if (layout == LAYOUT_EVO1)
        get_evo1(folder);
    else if (layout == LAYOUT_OCTO)
        get_octo(folder, has_weights);
    else
        get_turbovla(folder);
}

void get_files_beside_gguf(Snapshot *snapshot, const char *path)
{
    static const char *const patterns[] = {"*config.json", "*stat*.json", "policy_*processor*",
                                           "chat_template.*"};
    if (!is_policy_gguf(path))
        return;

    size_t top = strlen(snapshot_path(snapshot, "").text);
    const char *within = path + smaller(top, strlen(path));
    Folder folder = {snapshot, sibling_path(within + (*within == '/'), "")};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        get_matching(&folder, patterns[i]);
    if (is_known(&folder, tokenizer_file(&folder)))
        get_tokenizer(&folder, NEED_REQUIRED);
}
