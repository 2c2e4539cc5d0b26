/* The table of every language architecture. */
#include <string.h>

#include "models/languages/gemma4/gemma4.h"
#include "models/languages/gguf.h"
#include "models/languages/llama/llama.h"
#include "models/languages/minicpm/minicpm.h"
#include "models/languages/nanbeige/nanbeige.h"
#include "models/languages/qwen35/qwen35.h"
#include "models/languages/qwen3_vl/qwen3_vl.h"
#include "models/languages/smolvlm/smolvlm.h"

typedef struct {
    const char *name;
    bool is_gguf;
    LanguageBuilder *build;
} LanguageArchitecture;

static const LanguageArchitecture ARCHITECTURES[] = {
    /* By config.json's model_type */
    {"llama", false, build_llama_folder},
    {"nanbeige", false, build_nanbeige_folder},
    {"qwen2", false, build_llama_folder},
    {"qwen3", false, build_llama_folder},
    {"qwen3_vl", false, build_qwen_vl},
    {"qwen3_5", false, build_qwen35_folder},
    {"qwen3_5_text", false, build_qwen35_text_folder},
    {"minicpmv4_6", false, build_minicpm_folder},
    {"minicpmv4_7", false, build_minicpm_folder},
    {"gemma4", false, build_gemma4},
    {"gemma4_text", false, build_gemma4_text},
    {"idefics3", false, build_smolvlm},
    {"smolvlm", false, build_smolvlm},

    /* By a GGUF file's architecture */
    {"llama", true, build_llama_gguf},
    {"nanbeige", true, build_nanbeige_gguf},
    {"qwen2", true, build_llama_gguf},
    {"qwen3", true, build_llama_gguf},
    {"qwen35", true, build_qwen35_gguf},
    {"qwen3vl", true, build_qwen_vl_gguf},
    {"gemma4", true, build_gemma4_gguf},
};

typedef struct {
    const char *projector, *architecture; /* of the mmproj, and of its decoder */
    const char *token;                    /* which only a decoder that can see has */
    MmprojBuilder *build;
} Tower;

static const Tower TOWERS[] = {
    /* A projector has a row for each decoder that it serves. */
    {"gemma4v", "gemma4", GEMMA4_PICTURE_TOKEN, build_gemma4_mmproj},
    {"idefics3", "llama", AROUND_VIEW_TOKEN, build_smolvlm_mmproj},
    {"qwen3vl_merger", "qwen3vl", QWEN_PICTURE_TOKEN, build_qwen_mmproj},
    {"qwen3vl_merger", "qwen35", QWEN_PICTURE_TOKEN, build_qwen_mmproj},
    {"minicpmv4_6", "qwen35", MINICPM_PICTURE_TOKEN, build_minicpm_mmproj},
    {"minicpmv4_7", "qwen35", MINICPM_PICTURE_TOKEN, build_minicpm_mmproj},
};

static bool holds_a_tower(Json settings)
{
    return reads_as(json_field(settings, "general.architecture"), "clip");
}

static const LanguageArchitecture *find_language(Json config, bool is_gguf)
{
    const char *name =
        json_text(json_required(config, is_gguf ? "general.architecture" : "model_type"), "");
    if (is_gguf && holds_a_tower(config))
        error_set(
            config.error, SINEW_BAD_FILE,
            "%s holds only a vision tower; name the language model, and give this as --mmproj",
            config.file);

    Listing known = {0};
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        if (ARCHITECTURES[i].is_gguf != is_gguf)
            continue;
        if (strcmp(name, ARCHITECTURES[i].name) == 0)
            return &ARCHITECTURES[i];
        listing_add(&known, "%s", ARCHITECTURES[i].name);
    }

    if (strstr(name, "moe"))
        error_set(config.error, SINEW_UNSUPPORTED,
                  "%s: \"%.100s\" is a mixture of experts, which sinew does not run", config.file,
                  name);
    error_set(config.error, SINEW_UNSUPPORTED,
              "%s: unknown architecture \"%.100s\"; sinew runs LeRobot policies, and: %s",
              config.file, name, known.text);
    return NULL;
}

bool check_language_known(Json config, bool is_gguf)
{
    return find_language(config, is_gguf) && !failed(config.error);
}

static const Tower *find_tower(const LanguageSource *source, const char *architecture)
{
    Json m = source->mmproj;
    if (!holds_a_tower(m))
        error_set(m.error, SINEW_BAD_FILE, "%s is not an mmproj file: it holds no vision tower",
                  m.file);

    Json type = projector_type(source);
    Listing known = {0};
    for (size_t i = 0; i < COUNT_OF(TOWERS); i++) {
        if (strcmp(architecture, TOWERS[i].architecture) != 0)
            continue;
        if (reads_as(type, TOWERS[i].projector))
            return &TOWERS[i];
        listing_add(&known, "%s", TOWERS[i].projector);
    }

    error_set(m.error, SINEW_UNSUPPORTED,
              "%s: %s is \"%.100s\", but the projectors that sinew runs with a %s model are: %s",
              m.file, type.key, json_text(type, ""), architecture,
              *known.text ? known.text : "none");
    return NULL;
}

static void check_tower_width(const LanguageSource *source, size_t text_width)
{
    size_t width = json_size(gguf_key(tower_keys(source), "projection_dim"), text_width);
    if (width != text_width)
        error_set(source->mmproj.error, SINEW_BAD_FILE,
                  "the mmproj %s does not match the language model: it gives embeddings of %zu "
                  "values, but the model takes %zu",
                  source->mmproj.file, width, text_width);
}

static bool could_see(const LanguageSource *source, const char *architecture)
{
    int32_t token;
    for (size_t i = 0; i < COUNT_OF(TOWERS); i++)
        if (strcmp(architecture, TOWERS[i].architecture) == 0 &&
            tokenizer_find(source->tokenizer, TOWERS[i].token, &token))
            return true;
    return false;
}

void build_language(Language *language, const LanguageSource *source)
{
    const LanguageArchitecture *architecture = find_language(source->config, !source->folder);
    if (!architecture)
        return;

    const Tower *tower = source->mmproj.value ? find_tower(source, architecture->name) : NULL;
    language->architecture = architecture->name;
    architecture->build(language, source);

    if (tower) {
        check_tower_width(source, language->text.config.width);
        rename_parameters(source->weights.graph, NULL, 0);
        language->vision = tower->build(source, &language->text.config);
    } else if (!source->folder) {
        language->lacks_tower = could_see(source, architecture->name);
    } else {
        language->lacks_tower =
            source->lacks_tower && json_field(source->config, "vision_config").value;
    }
}
