#include "models/policies/vla_adapter/gguf.h"

#include "models/import/vla_cpp.h"
#include "models/policies/prismatic/files.h"
#include "nn/bridge.h"

static const NameRule HEAD_BLOCK[] = {{"ffn_ln.", "ffn.0.", NULL},
                                      {"ffn_lin.", "ffn.1.", NULL},
                                      {"gating", "gating_factor", NULL},
                                      {0}};

static const NameRule NAMES[] = {
    {"aex.head.blk.#.", "action_head.model.mlp_resnet_blocks.#.", HEAD_BLOCK}, {0}};

static const Renaming HEAD_KEYS[] = {{"action_head_heads", "action.head_heads"},
                                     {"action_head_rope_base", "action.head_rope_base"},
                                     {0}};

void import_vla_adapter_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, VLA_ADAPTER_GGUF_NAME);
    vla_cpp_copy(import_prismatic_gguf(import, keys, NAMES), keys, HEAD_KEYS);

    Json epsilon = gguf_key(keys, "action.ln_eps");
    if (read_positive(epsilon, BRIDGE_EPSILON) != BRIDGE_EPSILON)
        json_refuse(epsilon, SINEW_UNSUPPORTED, "the authors' head has 1e-5");
}
