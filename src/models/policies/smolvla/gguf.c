/* vla.cpp's files of SmolVLA. */
#include "format/published.h"
#include "models/import/vla_cpp_expert.h"

#define VLM "model.vlm_with_expert.vlm.model."
#define EXPERT "model.vlm_with_expert.lm_expert."

static const ExpertLayout LAYOUT = {.type = "smolvla",
                                    .backbone_type = "smolvlm",
                                    .tower = VLM "vision_model.",
                                    .projector = VLM "connector.modality_projection.proj.",
                                    .table = VLM "text_model.embed_tokens.",
                                    .text = VLM "text_model.",
                                    .expert = EXPERT,
                                    .expert_names = VLA_CPP_DECODER};

static const Renaming TEXT_FIELDS[] = {{"hidden_size", "hidden"},
                                       {"intermediate_size", "intermediate"},
                                       {"num_attention_heads", "n_q_heads"},
                                       {"num_key_value_heads", "n_kv_heads"},
                                       {"head_dim", "head_dim"},
                                       {"num_hidden_layers", "n_layers"},
                                       {"vocab_size", "vocab_size"},
                                       {0}};

static const Renaming POLICY_FIELDS[] = {{"num_steps", "num_steps"},
                                         {"num_vlm_layers", "n_layers"},
                                         {"self_attn_every_n_layers", "self_attn_every_n_layers"},
                                         {"expert_width_multiplier", "expert_width_multiplier"},
                                         {0}};

/* The file has no attention_mode. But a layer that cross-attends projects the prefix's keys, which
 * are seldom as wide as the expert. */
static bool only_attends_to_itself(const ExpertFile *file)
{
    GgufKeys keys = file->keys;
    size_t key_width = vla_cpp_size(keys, "n_kv_heads") * vla_cpp_size(keys, "head_dim");
    const Tensor *weight = tensor_set_find(file->import->file->tensors, "aex.blk.1.attn_k.weight");
    return weight && weight->shape.sides[1] != key_width;
}

void import_smolvla_gguf(Import *import)
{
    ExpertFile file = open_expert_file(import, LAYOUT);
    Json text = json_field(file.backbone, "text_config");
    vla_cpp_copy(text, file.keys, TEXT_FIELDS);
    json_set_fields(text, "{'rms_norm_eps': 1e-5}"); /* SmolVLM2's, which the file leaves out */

    Json config =
        describe_expert_policy(&file, (ExpertSteps){"MEAN_STD", "mean", "std",
                                                    "smolvla_new_line_processor", SMOLVLM_NAME});
    vla_cpp_copy(config, file.keys, POLICY_FIELDS);
    json_set_fields(config, "{'resize_imgs_with_padding': [%zu, %zu], 'attention_mode': '%s'}",
                    file.canvas.width, file.canvas.height,
                    only_attends_to_itself(&file) ? "self_attn" : "cross_attn");
}
