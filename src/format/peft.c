#include "format/peft.h"

#include <string.h>

#include "base/strings.h"
#include "format/shards.h"

bool is_adapter_folder(const char *folder, Json config)
{
    return has_file(folder, ADAPTER_CONFIG) &&
           (json_flag(json_field(config, "use_peft"), false) || !holds_weights(folder));
}

AdapterBase adapter_base(Json adapter_config)
{
    return (AdapterBase){json_text(json_field(adapter_config, "base_model_name_or_path"), ""),
                         json_text(json_field(adapter_config, "revision"), "main")};
}

bool find_base_on_disk(const char *folder, AdapterBase base, Path *found)
{
    *found = path_format("%s/%s", folder, base.name);
    if (base.name[0] == '/' || !is_folder(found->text))
        *found = path_format("%s", base.name);
    return base.name[0] && is_folder(found->text);
}

static bool is_set(Json option)
{
    if (json_object_is_type(option.value, json_type_object))
        return json_object_object_length(option.value) > 0;
    if (json_object_is_type(option.value, json_type_array))
        return json_length(option) > 0;
    return json_object_get_boolean(option.value);
}

/* The others, such as PiSSA, take their start out of the base's weights. */
static bool check_start(Json start)
{
    static const char *const harmless[] = {"gaussian", "orthogonal", "eva", NULL};
    return !json_object_is_type(start.value, json_type_string) ||
           is_listed(harmless, json_text(start, "")) ||
           json_refuse(start, SINEW_UNSUPPORTED,
                       "sinew supports only true, false, gaussian, orthogonal and eva; merge the "
                       "adapter with PEFT first");
}

bool check_adapter_config(Json adapter_config)
{
    /* These are honoured, or matter only to training, or show in which tensors there are. */
    static const char *const known[] = {"alpha_pattern",
                                        "auto_mapping",
                                        "base_model_name_or_path",
                                        "bias",
                                        "ensure_weight_tying",
                                        "eva_config",
                                        "exclude_modules",
                                        "inference_mode",
                                        "init_lora_weights",
                                        "layers_pattern",
                                        "layers_to_transform",
                                        "lora_alpha",
                                        "lora_dropout",
                                        "megatron_core",
                                        "modules_to_save",
                                        "peft_type",
                                        "peft_version",
                                        "qalora_group_size",
                                        "r",
                                        "rank_pattern",
                                        "revision",
                                        "runtime_config",
                                        "target_modules",
                                        "task_type",
                                        "use_dora",
                                        "use_rslora",
                                        NULL};

    Json type = json_required(adapter_config, "peft_type");
    if (strcmp(json_text(type, ""), "LORA") != 0)
        return json_refuse(type, SINEW_UNSUPPORTED,
                           "sinew supports only LORA; merge the adapter with PEFT first");

    for (JsonCursor cursor = json_fields(adapter_config); json_next(&cursor);)
        if (is_set(cursor.field) && !is_listed(known, cursor.field.key))
            return json_refuse(cursor.field, SINEW_UNSUPPORTED,
                               "sinew does not support that; merge the adapter with PEFT first");
    return check_start(json_field(adapter_config, "init_lora_weights"));
}
