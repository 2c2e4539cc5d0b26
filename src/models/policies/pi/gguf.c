/* vla.cpp's files of pi0 and pi0.5. */
#include <string.h>

#include "format/published.h"
#include "models/import/vla_cpp_expert.h"
#include "models/policies/pi/config.h"

static const NameRule ADAPTIVE_LAYER[] = {{"attn_norm.", "input_layernorm.dense.", NULL},
                                          {"ffn_norm.", "post_attention_layernorm.dense.", NULL},
                                          {"", "", VLA_CPP_DECODER_LAYER},
                                          {0}};

static const NameRule ADAPTIVE_DECODER[] = {
    {"blk.#.", "layers.#.", ADAPTIVE_LAYER}, {"output_norm.", "norm.dense.", NULL}, {0}};

static const Renaming POLICY_FIELDS[] = {{"num_inference_steps", "num_steps"},
                                         {"paligemma_variant", "paligemma_variant"},
                                         {"action_expert_variant", "action_expert_variant"},
                                         {0}};

static void require_value(Json key, float usual)
{
    if ((float)json_number(key, usual) != usual)
        json_refuse(key, SINEW_UNSUPPORTED, "LeRobot's PaliGemma always has another value");
}

static void describe_pi(const ExpertFile *file, ExpertSteps steps)
{
    GgufKeys keys = file->keys;
    require_value(gguf_key(keys, "n_kv_heads"), 1);
    require_value(gguf_key(keys, "rope_theta"), PI_ROPE_BASE);
    require_value(gguf_key(keys, "rms_norm_eps"), PI_EPSILON);
    require_value(json_field(json_field(file->backbone, "vision_config"), "layer_norm_eps"),
                  PI_EPSILON);

    steps.tokenizer = PALIGEMMA_NAME;
    Json config = describe_expert_policy(file, steps);
    vla_cpp_copy(config, keys, POLICY_FIELDS);
    json_set_fields(config, "{'image_resolution': [%zu, %zu]}", file->canvas.height,
                    file->canvas.width);
    vla_cpp_tokenizer(file->import, keys, "{'add_bos_token': true}");
}

static ExpertFile open_pi(Import *import, const char *type, const NameRule *expert_names)
{
    ExpertLayout layout = {.type = type,
                           .backbone_type = "paligemma",
                           .tower = "model." PI_TOWER ".",
                           .projector = "model." PI_PROJECTOR ".",
                           .table = "model." PI_TEXT ".embed_tokens.",
                           .text = "model." PI_TEXT ".",
                           .expert = "model." PI_EXPERT ".model.",
                           .expert_names = expert_names};
    return open_expert_file(import, layout);
}

void import_pi0_gguf(Import *import)
{
    ExpertFile file = open_pi(import, "pi0", VLA_CPP_DECODER);
    describe_pi(&file, (ExpertSteps){"MEAN_STD", "mean", "std", "pi0_new_line_processor", NULL});
}

/* add_tokenizer_to_gguf.py adds the state's quantiles again, and by default takes LIBERO's. */
static void warn_of_other_quantiles(const ExpertFile *file)
{
    Import *import = file->import;
    const char *const names[] = {"q01", "q99"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const GgufValue *added = gguf_metadata_find(&import->file->gguf.metadata,
                                                    path_format("pi05.state.%s", names[i]).text);
        const Tensor *own =
            tensor_set_find(import->file->tensors, path_format("state_%s", names[i]).text);
        if (!added || !own || added->type != GGUF_F32 || own->type != ELEMENT_F32)
            continue;

        size_t count = shape_elements(own->shape);
        if (added->count < count || memcmp(added->items, own->data, count * sizeof(float)) != 0)
            add_warning(import->warnings, import->error,
                        "the key %s, which came with the tokenizer, is ignored: it differs from "
                        "the converter's tensor %s",
                        added->key, own->name);
    }
}

void import_pi05_gguf(Import *import)
{
    ExpertFile file = open_pi(import, "pi05", ADAPTIVE_DECODER);
    Json mode = gguf_key(file.keys, "norm_mode");
    bool has_quantiles = reads_as(mode, "quantiles");
    if (!has_quantiles && strcmp(json_text(mode, "mean_std"), "mean_std") != 0)
        json_refuse(mode, SINEW_UNSUPPORTED, "it must be quantiles or mean_std");

    warn_of_other_quantiles(&file);
    describe_pi(&file, has_quantiles
                           ? (ExpertSteps){"QUANTILES", "q01", "q99", PI_STATE_STEP, NULL}
                           : (ExpertSteps){"MEAN_STD", "mean", "std", PI_STATE_STEP, NULL});
}
