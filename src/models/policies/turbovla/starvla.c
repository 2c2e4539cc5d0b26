/* Turns the config.yaml of a run of StarVLA into the model's own config. */
#include <string.h>
#include <strings.h>

#include "format/json_write.h"
#include "format/yaml.h"
#include "models/policies/turbovla/files.h"

/* A key of the model's config, and its section and name in StarVLA's newer and older layouts. */
typedef struct {
    const char *section, *key;
    const char *newer;
    const char *old_section, *older; /* NULL if the older layout has no choice */
} StarSetting;

static const StarSetting STAR_SETTINGS[] = {
    {"text", "model_name_or_path", "bert_path", "text", "bert_path"},
    {"text", "model_name_or_path", NULL, "text", "model_path"},
    {"text", "max_length", "max_text_len", "text", "max_text_len"},
    {"text", "sub_sentence_present", "sub_sentence_present", "text", "sub_sentence_present"},
    {"vision", "model_name_or_path", "model_path", "dinov3", "model_path"},
    {"vision", "image_size", "image_size", "dinov3", "image_size"},
    {"vision", "num_views", "num_views", "dinov3", "num_views"},
    {"interaction", "hidden_dim", "hidden_dim", "fusion", "hidden_dim"},
    {"interaction", "nheads", "nheads", "fusion", "nheads"},
    {"interaction", "num_layers", "num_layers", "fusion", "num_layers"},
    {"interaction", "padding_strategy", "padding_strategy", NULL, NULL},
    {"interaction", "residual_style", "residual_style", NULL, NULL},
    {"action", "action_dim", "action_dim", "action_model", "action_dim"},
    {"action", "state_dim", "state_dim", "action_model", "state_dim"},
    {"action", "horizon", "horizon", "action_model", "action_horizon"},
    {"action", "num_layers", "num_layers", "action_model", "act_num_layers"}};

static const char STAR_DEFAULTS[] =
    "{\"compatibility_profile\": \"robotwin\", \"text\": {},"
    " \"vision\": {\"model_name_or_path\": \"dinov3\", \"image_size\": 224, \"num_views\": 3,"
    " \"position_embedding\": \"learned_patch\"},"
    " \"interaction\": {\"padding_strategy\": \"zero_fill\", \"residual_style\": \"pre_norm\"},"
    " \"action\": {\"action_dim\": 14, \"state_dim\": 14, \"horizon\": 50}}";

static void require_only(Json setting, const char *only, const char *reason)
{
    if (strcasecmp(json_text(setting, only), only) != 0)
        json_refuse(setting, SINEW_UNSUPPORTED, reason);
}

static void check_star_config(Json root, Json framework)
{
    Json head = json_field(framework, "action_model");
    Json data = json_field(json_field(root, "datasets"), "vla_data");
    require_only(json_field(data, "action_mode"), "abs", "sinew has only absolute actions");
    require_only(json_field(json_field(framework, "text"), "encoder_type"), "bert",
                 "TurboVLA reads its task with BERT");
    require_only(json_field(head, "action_model_type"), "act", "TurboVLA's head is ACT's");

    Json own_heads = json_field(head, "act_nheads");
    size_t heads = json_size(json_field(json_field(framework, "fusion"), "nheads"), 8);
    if (json_size(own_heads, heads) != heads)
        json_refuse(own_heads, SINEW_UNSUPPORTED, "it must be the same as fusion.nheads");
}

static void convert_star_config(Json root, Json config)
{
    Json framework = json_required(root, "framework");
    bool is_older = json_field(framework, "dinov3").value != NULL;
    check_star_config(root, framework);

    for (size_t i = 0; i < COUNT_OF(STAR_SETTINGS); i++) {
        const StarSetting *setting = &STAR_SETTINGS[i];
        const char *name = is_older ? setting->older : setting->newer;
        const char *section = is_older ? setting->old_section : setting->section;
        Json value = name ? json_field(json_field(framework, section), name) : (Json){0};
        if (value.value)
            json_set(json_field(config, setting->section), setting->key, value);
    }
}

void import_star_config(Import *import)
{
    Path path;
    if (!find_near_weights(import, "config.yaml", &path)) {
        error_set(import->error, SINEW_BAD_FILE,
                  "%s holds only TurboVLA's weights; put its run's config.yaml and "
                  "dataset_statistics.json in its folder, or up to two folders above",
                  import->weights.set.source);
        return;
    }

    Json root = yaml_open(path.text, import->error);
    Json config = json_parse(STAR_DEFAULTS, strlen(STAR_DEFAULTS), path.text, import->error);
    convert_star_config(root, config);
    import_parsed(import, "config.json", config);
    json_close(config);
    json_close(root);
}
