#include "models/policies/bitvla/config.h"

#include <stdio.h>

#include "base/strings.h"
#include "format/hub.h"
#include "format/json_write.h"
#include "models/policies/prismatic/files.h"
#include "models/shared/siglip_config.h"
#include "nn/bitnet.h"
#include "template/find.h"

#define PROBE "<Any Text>"

enum {
    UNROUNDED_BITS = 32,
    MAX_SIDE = 4096
};

/* ---- The model. The fallbacks are those of the authors' classes. ---- */

static VitConfig read_tower(Json config)
{
    require_text(json_required(config, "model_type"), "siglip_vision_model",
                 "the tower must be a siglip_vision_model");
    VitConfig tower =
        read_siglip_config(config, (VitConfig){.width = 768, .heads = 12, .patch_size = 16});

    Json weights = json_field(config, "vit_weight_bits");
    Json inputs = json_field(config, "vit_act_bits");
    bool is_ternary = json_size(weights, UNROUNDED_BITS) == 1;
    if (is_ternary != (json_size(inputs, UNROUNDED_BITS) == 8))
        json_refuse(
            is_ternary ? weights : inputs, SINEW_UNSUPPORTED,
            "sinew runs a tower with both vit_weight_bits 1 and vit_act_bits 8, or neither");
    tower.project = is_ternary ? bitnet_tower_linear : NULL;
    return tower;
}

/* The features are a layer's output as it is, without the tower's last norm. */
static size_t read_feature_layer(Json root, size_t layers)
{
    Json strategy = json_required(root, "vision_feature_select_strategy");
    if (!reads_as(strategy, "full"))
        json_refuse(strategy, SINEW_BAD_FILE,
                    "it must be \"full\", as the prompt has a place for every patch");

    Json layer = json_field(root, "vision_feature_layer");
    if (json_object_is_type(layer.value, json_type_array))
        json_refuse(layer, SINEW_UNSUPPORTED, "sinew takes the features of one layer");
    int64_t states = (int64_t)layers + 1;
    return (size_t)((json_integer(layer, -2, -states, states - 1) + states) % states);
}

/* The authors' layers read neither hidden_act nor any scaling of the rotations. */
static DecoderConfig read_block(Json text)
{
    Json width = json_field(text, "hidden_size");
    Json key_heads = json_field(text, "num_key_value_heads");
    DecoderConfig c = {.width = json_size(width, 2560),
                       .hidden = json_size(json_field(text, "intermediate_size"), 6912),
                       .heads = json_size(json_field(text, "num_attention_heads"), 20),
                       .activation = MAP_RELU,
                       .epsilon = read_unsigned(json_field(text, "rms_norm_eps"), 1e-5f),
                       .attention_bias = json_flag(json_field(text, "attention_bias"), false),
                       .norms_mixtures = true,
                       .squares_activation = true,
                       .project = bitnet_decoder_linear};
    c.output_bias = c.attention_bias;
    c.key_heads = json_size(key_heads, json_has(text, "num_key_value_heads") ? c.heads : 5);
    c.head_size = read_head_size((Json){.file = text.file, .error = text.error}, c.width / c.heads);

    if (c.width % (2 * c.heads) != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be an even multiple of num_attention_heads");
    if (c.heads % c.key_heads != 0)
        json_refuse(key_heads, SINEW_BAD_FILE, "it must divide num_attention_heads");
    return c;
}

BitVlaConfig read_bitvla_config(Json root)
{
    Json text = json_required(root, "text_config");
    BitVlaConfig c = {.tower = read_tower(json_required(root, "vision_config"))};
    c.tower_layers = read_feature_layer(root, c.tower.layers);
    c.projector_activation = read_activation(json_field(root, "projector_hidden_act"), MAP_GELU);
    c.has_projector_bias = json_flag(json_field(root, "multimodal_projector_bias"), true);

    c.block = read_block(text);
    c.layers = read_count(json_field(text, "num_hidden_layers"), 30, MAX_LAYERS);
    c.vocabulary = json_size(json_field(text, "vocab_size"), 128256);
    c.rope_base = read_positive(json_field(text, "rope_theta"), 500000);
    return c;
}

/* ---- The processor ---- */

PixelScaling read_bitvla_processor(const PolicySource *source, const VitConfig *tower,
                                   Prismatic *family)
{
    Json settings = open_document(source, PRISMATIC_PROCESSOR, true);
    require_text(json_field(settings, "image_processor_type"), "SiglipImageProcessor",
                 "BitVLA's is a SiglipImageProcessor");

    Json size = json_field(settings, "size");
    size_t width = family->side;
    if (json_flag(json_field(settings, "do_resize"), true)) {
        family->side = read_count(json_field(size, "height"), 224, MAX_SIDE);
        width = json_size(json_field(size, "width"), 224);
    }
    if (width != family->side || family->side / tower->patch_size != tower->side)
        error_set(
            settings.error, SINEW_BAD_FILE,
            "%s gives frames of %zu x %zu, but the tower takes a square of %zu patches of %zu",
            settings.file, width, family->side, tower->side, tower->patch_size);

    family->filter = (Filter)json_integer(json_field(settings, "resample"), FILTER_BICUBIC,
                                          FILTER_BILINEAR, FILTER_BICUBIC);
    PixelScaling scaling = read_pixel_scaling(settings, CENTRED_PIXELS);
    json_close(settings);
    return scaling;
}

/* ---- The prompt ---- */

/* The authors keep these ids in their code, and a GGUF file under `key`. */
static int32_t find_token(const PolicySource *source, const char *text, const char *key,
                          size_t vocabulary)
{
    int32_t token = 0;
    bool is_found = tokenizer_find(source->tokenizer, text, &token);
    Json stated = json_field(json_field(source->config, "token_ids"), key);
    if (!is_found || (size_t)token >= vocabulary ||
        json_integer(stated, token, 0, INT32_MAX) != token)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s %s %s; give the one that was saved with the fine-tuned policy, with "
                  "--tokenizer",
                  source->tokenizer_path,
                  is_found ? "differs from the model in the id of" : "has no token", text);
    return token;
}

BitVlaTokens find_bitvla_tokens(const PolicySource *source, size_t vocabulary)
{
    BitVlaTokens tokens;
    tokens.picture = find_token(source, BITVLA_PICTURE_MARK, "picture", vocabulary);
    tokens.state = find_token(source, BITVLA_STATE_MARK, "state", vocabulary);
    tokens.stop = find_token(source, "<|end_of_text|>", "stop", vocabulary);
    return tokens;
}

/* The tokenizer's own. A chat_template.json beside it is the processor's, and is never used. */
static Template *open_template(const PolicySource *source)
{
    Error *error = source->config.error;
    Path path = sibling_path(source->tokenizer_path, "chat_template.jinja");
    Template *template =
        is_file(path.text)
            ? template_from_file(path.text, error, error)
            : template_from_field(json_field(source->tokenizer_settings, "chat_template"), error);
    if (!template)
        error_set(error, SINEW_BAD_FILE,
                  "%s needs a tokenizer_config.json with a chat_template beside it",
                  source->tokenizer_path);
    return template;
}

static Json turn_variables(const PolicySource *source)
{
    static const char text[] = "{\"add_generation_prompt\": true, \"messages\": "
                               "[{\"role\": \"user\", \"content\": \"" PROBE "\"}]}";
    Json variables = json_parse(text, strlen(text), "a user's turn", source->config.error);

    static const char *const names[] = {"bos_token", "eos_token"};
    for (size_t i = 0; variables.value && i < COUNT_OF(names); i++) {
        Json token = json_field(source->tokenizer_settings, names[i]);
        if (json_object_is_type(token.value, json_type_object))
            token = json_field(token, "content");
        if (token.value)
            json_set(variables, names[i], token);
    }
    return variables;
}

ChatTurn find_bitvla_turn(const PolicySource *source)
{
    Error *error = source->config.error;
    ChatTurn turn = {0};
    Template *template = open_template(source);
    Json variables = turn_variables(source);

    Rendering rendering = {0};
    if (!failed(error) &&
        template_render(template, &(TemplateInput){.trusted = variables.value}, &rendering,
                        error) &&
        !split_at_probe(&turn, rendering.text, PROBE))
        error_set(error, SINEW_UNSUPPORTED,
                  "the chat template of %s must show the user's text once and unchanged, after "
                  "under 2,048 bytes and before under 512",
                  source->tokenizer_path);

    rendering_free(&rendering);
    json_close(variables);
    template_free(template);
    return turn;
}
