#include "cli/hub/policy_names.h"

#include <string.h>

#include "format/json.h"

PolicyNames read_policy_names(const char *folder)
{
    Error ignored = {0};
    PolicyNames names = {0};

    Path path = path_format("%s/policy_preprocessor.json", folder);
    Json root = json_open(path.text, &ignored);
    Json steps = json_field(root, "steps");
    for (size_t i = 0; i < json_length(steps); i++) {
        Json step = json_item(steps, i);
        Json name = json_field(json_field(step, "config"), "tokenizer_name");
        if (strcmp(json_text(json_field(step, "registry_name"), ""), "tokenizer_processor") == 0)
            names.tokenizer = path_format("%s", json_text(name, "tokenizer"));
    }
    json_close(root);

    path = path_format("%s/config.json", folder);
    root = json_open(path.text, &ignored);
    names.backbone = path_format("%s", json_text(json_field(root, "vlm_model_name"), ""));
    const char *qwen = json_text(json_field(root, "qwen_model_name"), NULL);
    if (qwen) {
        names.tokenizer = names.backbone = path_format("%s", qwen);
        names.needs_processor = true;
    }
    json_close(root);

    /* A policy with no such step uses its backbone's. */
    if (!names.tokenizer.text[0])
        names.tokenizer = names.backbone;
    return names;
}

bool describes_tower(const char *config)
{
    Error ignored = {0};
    Json root = json_open(config, &ignored);
    bool sees = json_field(root, "vision_config").value;
    json_close(root);
    return sees;
}
