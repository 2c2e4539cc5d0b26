#include "cli/hub/policy_names.h"

#include <string.h>

#include "base/sizes.h"
#include "format/gguf.h"
#include "format/hub.h"
#include "format/published.h"

static bool is_named(Json object, const char *key, const char *name)
{
    return strcmp(json_text(json_field(object, key), ""), name) == 0;
}

static Path read_name(Json object, const char *key, const char *fallback)
{
    return path_format("%s", json_text(json_field(object, key), fallback));
}

static void read_authors_names(PolicyNames *names, const char *folder, Json config)
{
    AuthorsLayout layout = authors_layout(config);
    if (layout == LAYOUT_EVO1)
        names->backbone = read_name(config, "vlm_name", EVO1_BACKBONE);
    if (layout == LAYOUT_TURBOVLA || !config.value) {
        names->tokenizer = path_format(BERT_NAME);
        names->is_guess = true;
    }

    /* Its own backbone is not on the hub, but an older one with the same tokenizer is. */
    if (is_named(config, "model_type", GROOT_N16_TYPE)) {
        Path found;
        Path name = read_name(config, "model_name", EAGLE3_NAME);
        bool is_own =
            !names_model(name.text, EAGLE3_MODEL) || find_tokenizer_file(folder, name.text, &found);
        names->tokenizer = is_own ? name : path_format(GROOT_N15_BACKBONE);
    }
}

PolicyNames read_policy_names(const char *folder)
{
    Error ignored = {0};
    PolicyNames names = {0};
    Path processor = {""}; /* a backbone that brings its chat template and image settings */

    Path path = path_format("%s/policy_preprocessor.json", folder);
    Json root = json_open(path.text, &ignored);
    Json steps = json_field(root, "steps");
    for (size_t i = 0; i < json_length(steps); i++) {
        Json step = json_item(steps, i);
        Json config = json_field(step, "config");
        if (is_named(step, "registry_name", "tokenizer_processor"))
            names.tokenizer = read_name(config, "tokenizer_name", "tokenizer");
        if (is_named(step, "registry_name", "groot_n1_7_vlm_encode_v1"))
            processor = read_name(config, "model_name", GROOT_N17_BACKBONE);
        if (is_named(step, "registry_name", "groot_eagle_encode_v3"))
            processor = path_format(GROOT_N15_BACKBONE);
    }
    json_close(root);

    path = path_format("%s/config.json", folder);
    root = json_open(path.text, &ignored);
    names.backbone = read_name(root, "vlm_model_name", "");
    names.base = read_name(root, "base_model_path", "");
    if (is_named(root, "model_type", GROOT_N17_TYPE))
        processor = read_name(root, "model_name", GROOT_N17_BACKBONE);
    if (is_named(root, "model_type", GROOT_N15_TYPE))
        processor = read_name(json_field(root, "backbone_cfg"), "tokenizer_assets_repo",
                              GROOT_N15_BACKBONE);
    processor = read_name(root, "tokenizer_assets_repo", processor.text);
    processor = read_name(root, "qwen_model_name", processor.text);
    if (processor.text[0]) {
        names.tokenizer = names.backbone = processor;
        names.needs_processor = true;
    }

    read_authors_names(&names, folder, root);

    /* LeRobot 0.3's pi0 records none. */
    if (is_named(root, "type", "pi0") && !names.tokenizer.text[0])
        names.tokenizer = path_format(PALIGEMMA_NAME);
    json_close(root);

    /* A policy with no such step uses its backbone's. */
    if (!names.tokenizer.text[0])
        names.tokenizer = names.backbone;
    return names;
}

/* What a policy's GGUF file lacks, beyond the tokenizer. */
typedef enum {
    LACKS_NO_MORE,
    LACKS_PROCESSOR,
    LACKS_TEMPLATE,
    LACKS_FOLDER /* the configs beside it name the rest */
} Lack;

typedef struct {
    const char *architecture;
    const char *tokenizer; /* empty if it needs none, or has it from a folder */
    Lack lack;
} GgufPolicy;

/* These are needed before the library can load the file. A test holds them to what it asks for. */
static const GgufPolicy GGUF_POLICIES[] = {{"act", "", LACKS_NO_MORE},
                                           {"bitvla", BITVLA_NAME, LACKS_TEMPLATE},
                                           {"evo1", EVO1_BACKBONE, LACKS_NO_MORE},
                                           {"gr00t_n1_5", GROOT_N15_BACKBONE, LACKS_PROCESSOR},
                                           {"gr00t_n1_6", GROOT_N15_BACKBONE, LACKS_NO_MORE},
                                           {"gr00t_n1_7", GROOT_N17_BACKBONE, LACKS_PROCESSOR},
                                           {"octo", "", LACKS_NO_MORE},
                                           {"openvla_oft", OPENVLA_NAME, LACKS_NO_MORE},
                                           {"pi0", PALIGEMMA_NAME, LACKS_NO_MORE},
                                           {"pi05", PALIGEMMA_NAME, LACKS_NO_MORE},
                                           {"smolvla", SMOLVLM_NAME, LACKS_NO_MORE},
                                           {"turbovla", BERT_NAME, LACKS_NO_MORE},
                                           {"vla_adapter", VLA_ADAPTER_NAME, LACKS_NO_MORE},
                                           {"vla_jepa", "", LACKS_FOLDER}};

/* NULL if it is no policy. */
static const GgufPolicy *find_gguf_policy(const char *path, bool *has_tokenizer)
{
    Error ignored = {0};
    Gguf file;
    const GgufPolicy *found = NULL;
    gguf_open(&file, path, &ignored);
    Json settings = gguf_settings(&file, &ignored);
    for (size_t i = 0; i < COUNT_OF(GGUF_POLICIES); i++)
        if (is_vla_cpp_file(settings, GGUF_POLICIES[i].architecture))
            found = &GGUF_POLICIES[i];

    Path key = path_format("%s.tokenizer.spm_model", found ? found->architecture : "");
    *has_tokenizer = found && gguf_metadata_find(&file.metadata, key.text);
    gguf_close(&file);
    return found;
}

bool is_policy_gguf(const char *path)
{
    bool has_tokenizer;
    return find_gguf_policy(path, &has_tokenizer) != NULL;
}

PolicyNames read_gguf_names(const char *path, const char *base)
{
    bool has_tokenizer;
    const GgufPolicy *policy = find_gguf_policy(path, &has_tokenizer);
    if (!policy || has_tokenizer)
        return (PolicyNames){0};
    if (base || policy->lack == LACKS_FOLDER) {
        PolicyNames names = read_policy_names(base ? base : sibling_path(path, ".").text);
        return names.is_guess ? (PolicyNames){0} : names;
    }

    return (PolicyNames){.tokenizer = path_format("%s", policy->tokenizer),
                         .needs_processor = policy->lack == LACKS_PROCESSOR,
                         .needs_template = policy->lack == LACKS_TEMPLATE};
}

bool describes_tower(const char *config)
{
    Error ignored = {0};
    Json root = json_open(config, &ignored);
    bool sees = json_field(root, "vision_config").value;
    json_close(root);
    return sees;
}
