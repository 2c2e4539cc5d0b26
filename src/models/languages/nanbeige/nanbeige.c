/* Nanbeige4.2: Llama's decoder, whose layers run several times.
 *
 *     for each pass:  x = layers(x), with the same weights and positions, but caches of its own
 *                     x = norm(x), unless skip_loop_final_norm and another pass follows */
#include "models/languages/nanbeige/nanbeige.h"

#include "models/languages/gguf.h"
#include "models/languages/llama/llama.h"

/* In the published code, but off in the published model. */
static const char *const LATER_OPTIONS[] = {"qk_layernorm",
                                            "enable_double_loop_split",
                                            "loop_share_kv",
                                            "enable_hyper_connection",
                                            "enable_mhc",
                                            "enable_h_res_identity",
                                            "mhc_diff_for_loop",
                                            "enable_depth_attention",
                                            "emb_neighbor_num",
                                            "emb_split_num",
                                            "ngram_vocab_size_ratio",
                                            "ngram_insert_all_layers",
                                            "insert_ngram_layer_idx"};

static bool is_on(Json option)
{
    if (json_object_is_type(option.value, json_type_array))
        return json_length(option) > 0;
    return json_object_is_type(option.value, json_type_boolean) ? json_flag(option, false)
                                                                : option.value != NULL;
}

/* `counted` is the setting that gave the passes. */
static TextModel build(const LanguageSource *source, LlamaConfig c, size_t passes, Json counted,
                       Json skips)
{
    if (passes * c.layers > MAX_LAYERS)
        json_refuse(counted, SINEW_UNSUPPORTED, "sinew runs at most 256 layers in all");

    c.repeats = failed(source->config.error) ? 0 : passes - 1;
    c.norms_between_passes = !json_flag(skips, false);
    return build_llama(scope(source->weights, "model"), &c);
}

void build_nanbeige_folder(Language *language, const LanguageSource *source)
{
    Json config = source->config;
    for (size_t i = 0; i < COUNT_OF(LATER_OPTIONS); i++)
        if (is_on(json_field(config, LATER_OPTIONS[i])))
            json_refuse(json_field(config, LATER_OPTIONS[i]), SINEW_UNSUPPORTED,
                        "sinew has only the plain loop of Nanbeige4.2");

    /* A weight for the loss of each pass but the last overrides the count. */
    Json losses = json_field(config, "loop_loss_weights");
    Json counted = json_length(losses) ? losses : json_field(config, "num_loops");
    size_t passes = json_length(losses) ? json_length(losses) + 1 : json_size(counted, 1);

    LlamaConfig c = read_llama_config(source->weights.graph, config, &LLAMA_FAMILY);
    language->text = build(source, c, passes, counted, json_field(config, "skip_loop_final_norm"));
}

void build_nanbeige_gguf(Language *language, const LanguageSource *source)
{
    static const char *const own[] = {"num_loops", "skip_loop_final_norm", NULL};
    GgufKeys keys = decoder_keys(source);
    LlamaConfig c = read_llama_gguf(source, &LLAMA_FAMILY);
    refuse_unknown_decoder_keys(keys, own);

    Json counted = gguf_key(keys, own[0]);
    language->text = build(source, c, json_size(counted, 1), counted, gguf_key(keys, own[1]));
}
