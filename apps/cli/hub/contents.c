#include "cli/hub/contents.h"

#include <string.h>

#include "base/sizes.h"
#include "cli/hub/authors_files.h"
#include "cli/hub/gguf_choice.h"
#include "cli/hub/onnx_choice.h"
#include "cli/hub/policy_names.h"
#include "format/hub.h"
#include "format/onnx_files.h"
#include "format/peft.h"
#include "format/published.h"

#define TRAINED "pretrained_model/" /* where a checkpoint of lerobot-train has the policy */
#define TRAINED_CONFIG (TRAINED CONFIG)

static void get_language_files(const Folder *folder, bool has_tower, bool is_for_answers)
{
    Need for_answers = is_for_answers ? NEED_OPTIONAL : NEED_SPARE;
    Need for_pictures = has_tower ? for_answers : NEED_SPARE;

    get_tokenizer(folder, is_for_answers ? NEED_EXPECTED : NEED_REQUIRED);
    get_file(folder, "tokenizer_config.json", NEED_OPTIONAL);
    get_file(folder, "special_tokens_map.json", NEED_SPARE);
    get_file(folder, "generation_config.json", for_answers);
    get_file(folder, "chat_template.jinja", for_answers);
    get_file(folder, "chat_template.json", for_pictures);
    get_file(folder, TOOL_TEMPLATE_FILE,
             is_known(folder, TOOL_TEMPLATE_FILE) ? for_answers : NEED_SPARE);
    get_file(folder, "preprocessor_config.json", for_pictures);
    get_file(folder, "processor_config.json", for_pictures);
}

/* Each has a newer file and an older one. */
static void get_backbone_processor(const Folder *folder)
{
    static const char *const files[][2] = {{"chat_template.jinja", "chat_template.json"},
                                           {"processor_config.json", "preprocessor_config.json"}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        get_file(folder, files[i][1],
                 get_file(folder, files[i][0], NEED_SPARE) ? NEED_SPARE : NEED_OPTIONAL);
    get_file(folder, "tokenizer_config.json", NEED_OPTIONAL);
}

static void get_processor(const Folder *folder, const char *file)
{
    if (!get_file(folder, file, NEED_EXPECTED))
        return;

    Error ignored = {0};
    Path path = path_of(folder, file);
    Json root = json_open(path.text, &ignored);
    Json steps = json_field(root, "steps");
    for (size_t i = 0; i < json_length(steps); i++) {
        const char *state = json_text(json_field(json_item(steps, i), "state_file"), NULL);
        if (state)
            get_file(folder, state, NEED_REQUIRED);
    }
    json_close(root);
}

static void get_own_config(const Folder *folder, const char *model)
{
    Path config = path_format("%s/" CONFIG, model);
    if (is_safe_file_name(model) && (!is_repository_name(model) || is_known(folder, config.text)))
        get_file(folder, config.text, NEED_OPTIONAL);
}

/* The library prefers copies in the policy's own folder to the models that it names. */
static void get_own_backbone(const Folder *folder)
{
    PolicyNames names = read_policy_names(path_of(folder, "").text);
    get_own_config(folder, names.base.text);
    if (!names.tokenizer.text[0])
        return;

    const char *tokenizer = names.tokenizer.text;
    bool is_own = is_safe_file_name(tokenizer) && !is_repository_name(tokenizer);
    Path places[] = {{"tokenizer/"}, {""}, path_format("%s/", tokenizer)};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        Folder place = subfolder(folder, places[i].text);
        bool is_there = is_known(&place, tokenizer_file(&place));
        if ((is_there || is_own) &&
            get_backbone_tokenizer(&place, is_there ? NEED_REQUIRED : NEED_OPTIONAL)) {
            get_file(&place, CONFIG, NEED_SPARE);
            if (names.needs_processor)
                get_backbone_processor(&place);
            break;
        }
    }

    get_own_config(folder, names.backbone.text);
}

static void get_nvidia_files(const Folder *folder, bool has_processor)
{
    if (has_processor) {
        bool is_apart = !is_known(folder, "processor_config.json") &&
                        is_known(folder, "processor/processor_config.json");
        Folder place = subfolder(folder, is_apart ? "processor/" : "");
        get_file(&place, "processor_config.json", NEED_EXPECTED);
        get_file(&place, "statistics.json", NEED_EXPECTED);
        get_file(&place, "embodiment_id.json", NEED_OPTIONAL);
    } else {
        get_file(folder, "experiment_cfg/metadata.json", NEED_EXPECTED);
    }
    get_own_backbone(folder);
}

/* The library has the better words for a config that it cannot use, so none is judged here. */
static void get_model(const Folder *folder, bool has_weights)
{
    get_file(folder, CONFIG, has_weights ? NEED_REQUIRED : NEED_OPTIONAL);
    Error ignored = {0};
    Path path = path_of(folder, CONFIG);
    Json config = json_open(path.text, &ignored);
    const char *model_type = json_text(json_field(config, "model_type"), "");
    bool has_processor =
        strcmp(model_type, GROOT_N17_TYPE) == 0 || strcmp(model_type, GROOT_N16_TYPE) == 0;
    AuthorsLayout layout = authors_layout(config);
    if (layout != LAYOUT_OTHER) {
        json_close(config);
        get_authors_files(folder, layout, has_weights);
        return;
    }

    if (json_field(config, "type").value && !json_field(config, "model_type").value) {
        get_processor(folder, "policy_preprocessor.json");
        get_processor(folder, "policy_postprocessor.json");
        get_own_backbone(folder);
    } else if (has_processor || strcmp(model_type, GROOT_N15_TYPE) == 0) {
        get_nvidia_files(folder, has_processor);
    } else {
        get_language_files(folder, json_field(config, "vision_config").value != NULL, has_weights);
    }

    bool is_adapter = json_flag(json_field(config, "use_peft"), false) ||
                      (is_known(folder, ADAPTER_CONFIG) && !has_safetensors(folder));
    json_close(config);

    if (has_weights && is_adapter && get_file(folder, ADAPTER_CONFIG, NEED_SPARE))
        get_file(folder, ADAPTER_WEIGHTS, NEED_REQUIRED);
    else if (has_weights)
        get_weights(folder);
}

/* As the library finds it: beside the file, or one folder up. */
static Folder folder_of_onnx(Snapshot *snapshot)
{
    Folder own = {snapshot, sibling_path(snapshot->name->file, "")};
    Path inner = path_format("%.*s", (int)larger(strlen(own.prefix.text), 1) - 1, own.prefix.text);
    Folder above = {snapshot, sibling_path(inner.text, "")};
    return is_known(&own, CONFIG) && is_known(&own, tokenizer_file(&own)) ? own : above;
}

/* Safetensors come first unless a quantisation is asked for, and GGUF before ONNX. */
static bool wants_onnx(const Folder *folder)
{
    const HubName *name = folder->snapshot->name;
    if (name->file[0])
        return is_onnx_name(name->file);
    return (name->quantisation[0] || !has_safetensors(folder)) && !lists_gguf(folder->snapshot) &&
           offers_onnx(folder->snapshot, folder->prefix.text);
}

/* As in the library, a checkpoint goes before what was converted from it. */
static bool wants_gguf(const Folder *folder)
{
    bool is_evo1 = is_known(folder, EVO1_DEEPSPEED_FILE) && is_known(folder, EVO1_STATISTICS);
    return chooses_gguf(folder->snapshot->name) ||
           (!has_safetensors(folder) && !is_evo1 && lists_gguf(folder->snapshot));
}

static void get_onnx_model(const Folder *folder, bool has_weights, Path *path)
{
    get_file(folder, CONFIG, has_weights ? NEED_REQUIRED : NEED_OPTIONAL);
    Error ignored = {0};
    Path config_path = path_of(folder, CONFIG);
    Json config = json_open(config_path.text, &ignored);
    get_language_files(folder, json_field(config, "vision_config").value != NULL, has_weights);
    json_close(config);

    if (has_weights)
        get_onnx(folder->snapshot, folder->prefix.text, path);
}

static void get_gguf_model(Snapshot *snapshot, bool with_mmproj, Path *path)
{
    if (get_gguf(snapshot, with_mmproj, path))
        get_files_beside_gguf(snapshot, path->text);
}

void guess_files(const HubName *name, FileList *guesses, Error *error)
{
    static const char *const files[] = {CONFIG, TRAINED_CONFIG};
    if (is_onnx_name(name->file) || name->quantisation[0])
        guess_onnx_files(name, guesses, error);
    if (chooses_gguf(name)) {
        guess_gguf_files(name, guesses, error);
        return;
    }

    for (size_t i = 0; i < COUNT_OF(files); i++)
        file_list_add(guesses, path_format("%s%s", name->folder, files[i]).text, error);
    for (size_t i = 0; i < TOKENIZER_FORMS; i++)
        file_list_add(guesses, path_format("%s%s", name->folder, TOKENIZER_FILES[i]).text, error);
}

bool get_contents(Snapshot *snapshot, Contents contents, Path *path)
{
    Folder folder = {snapshot, path_format("%s", snapshot->name->folder)};
    if (!is_known(&folder, CONFIG) && is_known(&folder, TRAINED_CONFIG))
        folder = subfolder(&folder, TRAINED);
    if (is_onnx_name(snapshot->name->file))
        folder = folder_of_onnx(snapshot);

    *path = path_of(&folder, "");
    if (folder.prefix.text[0] && path->text[0])
        path->text[strlen(path->text) - 1] = '\0';

    if (contents == CONTENTS_CONFIG)
        get_file(&folder, CONFIG, NEED_REQUIRED);
    else if (contents == CONTENTS_WEIGHTS)
        get_weights(&folder);
    else if (contents == CONTENTS_PROCESSOR)
        get_backbone_processor(&folder);
    else if (contents == CONTENTS_TOKENIZER)
        get_backbone_tokenizer(&folder, NEED_REQUIRED);
    else if (contents == CONTENTS_CHAT_TOKENIZER)
        get_chat_tokenizer(&folder, NEED_REQUIRED);
    else if (wants_onnx(&folder))
        get_onnx_model(&folder, contents == CONTENTS_MODEL, path);
    else if (wants_gguf(&folder))
        get_gguf_model(snapshot, contents == CONTENTS_MODEL, path);
    else
        get_model(&folder, contents == CONTENTS_MODEL);
    return !failed(snapshot->error);
}
