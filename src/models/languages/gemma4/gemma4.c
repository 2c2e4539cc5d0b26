/* Gemma 4's decoder.
 *
 *     e = sqrt(width) embeddings of the new tokens, and those of pictures
 *     inputs = (sqrt(size) table[token] + norm(projection(e) / sqrt(width))) / sqrt(2)
 *     x = e
 *     for each layer, which sees a window or everything:
 *         x = block(x)
 *         x = layer_scalar (x + norm(projection(gelu(gate(x)) its part of the inputs)))
 *     logits = cap tanh(head(norm(last row of x)) / cap)
 *
 * The last layers (20 of E2B's 35) make no keys or values, and attend to the latest cache of their
 * kind. So past the last cache, only a row whose logits are wanted is computed. */
#include "models/languages/gemma4/gemma4.h"

#include <math.h>

#include "models/languages/gemma4/config.h"
#include "models/languages/gemma4/tower.h"
#include "nn/layers.h"

/* The inputs of a run of layers, side by side, for the wanted rows. */
static Value layer_inputs(Scope body, const Gemma4Config *c, const TextInputs *in, Span layers,
                          Value wanted)
{
    Graph *g = body.graph;
    size_t width = c->text.width;
    Span channels = {layers.first * c->input_size, layers.count * c->input_size};
    if (channels.count == 0)
        return NO_VALUE;

    Value weight = parameter(body, "per_layer_model_projection.weight",
                             SHAPE(c->layer_count * c->input_size, width));
    Value gain = parameter(body, "per_layer_projection_norm.weight", SHAPE(c->input_size));
    Value x = project(g, wanted_rows(g, in->embeddings, wanted), slice_rows(g, weight, channels));
    x = scale(g, x, 1 / sqrtf((float)width));
    x = normalise(g, x, gain, NO_VALUE, c->blocks[LAYER_LOCAL].epsilon, false);

    Value stored = take_channels(g, wanted_rows(g, in->side_rows, wanted), channels);
    x = add(g, scale(g, stored, sqrtf((float)c->input_size)), x);
    return scale(g, x, sqrtf(0.5f));
}

static Value finish_layer(Scope s, const DecoderConfig *block, Value x, Value input)
{
    Graph *g = s.graph;
    if (input.id) {
        Value h = linear_unbiased(scope(s, "per_layer_input_gate"), x, channels_of(g, input));
        h = multiply(g, activate(g, block->activation, h), input);
        h = linear_unbiased(scope(s, "per_layer_projection"), h, block->width);
        x = add(g, x, rms_norm(scope(s, "post_per_layer_input_norm"), h, block->epsilon));
    }

    const float *factor = parameter_values(s, "layer_scalar", 1);
    return scale(g, x, factor ? *factor : 1);
}

static Value sharing_block(Scope s, const DecoderConfig *block, Value x, Positions positions,
                           Value cache)
{
    /* The published files hold these, but nothing reads them. */
    ignore_parameters(s, "self_attn.k_proj.");
    ignore_parameters(s, "self_attn.v_proj.");
    ignore_parameters(s, "self_attn.k_norm.");
    return sharing_decoder_block(s, block, x, positions, cache);
}

static Value decode(Scope body, const Gemma4Config *c, const TextInputs *in)
{
    Graph *g = body.graph;
    const Positions positions[LAYER_KINDS] = {
        {.rotations = in->rotations[LAYER_LOCAL], .visible = in->visible_in_window},
        {.rotations = in->rotations[LAYER_GLOBAL], .visible = in->visible}};
    KeyValues latest[LAYER_KINDS] = {0};

    size_t narrowing = c->caching_count - 1;
    Span run = {0, narrowing};
    Value inputs = layer_inputs(body, c, in, run, NO_VALUE);
    Value x = in->embeddings;

    for (size_t layer = 0; layer < c->layer_count; layer++) {
        Scope s = scope(body, "layers.%zu", layer);
        LayerKind kind = c->layers[layer].kind;
        DecoderConfig block = c->blocks[kind];
        block.hidden = c->layers[layer].hidden;

        Value wanted = layer < narrowing ? NO_VALUE : in->wanted;
        if (layer <= narrowing)
            x = cached_decoder_block(s, &block, x, positions[kind], wanted, &latest[kind]);
        else
            x = sharing_block(s, &block, x, wanted_positions(g, positions[kind], wanted),
                              latest[kind].cache);

        if (layer == narrowing) {
            tap(g, "last_values", latest[kind].values);
            run = (Span){layer, c->layer_count - layer};
            inputs = layer_inputs(body, c, in, run, wanted);
        }
        Span part = {(layer - run.first) * c->input_size, c->input_size};
        x = finish_layer(s, &block, x, inputs.id ? take_channels(g, inputs, part) : NO_VALUE);
    }
    return rms_norm(scope(body, "norm"), x, c->blocks[LAYER_LOCAL].epsilon);
}

static void build_decoder(TextModel *text, Scope body, Gemma4Config *c)
{
    Graph *g = body.graph;
    c->text.token_scale = sqrtf((float)c->text.width);
    if (c->input_size > 0)
        c->text.side_table = parameter(body, "embed_tokens_per_layer.weight",
                                       SHAPE(c->input_vocabulary, c->layer_count * c->input_size));

    TextInputs in = begin_decoder(text, body, &c->text);
    Value logits = project(g, decode(body, c, &in), in.head);
    if (c->logit_cap > 0)
        logits = scale(g, activate(g, MAP_TANH, scale(g, logits, 1 / c->logit_cap)), c->logit_cap);
    end_decoder(text, g, logits);
}

void build_gemma4_text(Language *language, const LanguageSource *source)
{
    Gemma4Config config;
    read_gemma4_config(&config, source->weights.graph, source->config);

    /* A decoder that was cut out of a whole model may have kept its names. */
    Scope body = scope(source->weights, "model.language_model");
    if (!has_parameter(body, "norm.weight"))
        body = scope(source->weights, "model");
    build_decoder(&language->text, body, &config);
}

void build_gemma4(Language *language, const LanguageSource *source)
{
    Json text = json_field(source->config, "text_config");
    Gemma4Config config;
    read_gemma4_config(&config, source->weights.graph, text);
    config.text.may_tie_head |= json_flag(json_field(source->config, "tie_word_embeddings"), true);

    bool sees = json_field(source->config, "vision_config").value && !source->lacks_tower;
    Json both_ways = json_field(text, "use_bidirectional_attention");
    if (sees && both_ways.value)
        json_refuse(both_ways, SINEW_UNSUPPORTED,
                    "in sinew a picture's tokens are causal, as in E2B and E4B");

    build_decoder(&language->text, scope(source->weights, "model.language_model"), &config);
    if (sees) {
        Gemma4Tower tower = read_gemma4_tower(source);
        language->vision = build_gemma4_vision(source, &tower, config.text.width);
    }
    ignore_parameters(source->weights, "model.audio_tower.");
    ignore_parameters(source->weights, "model.embed_audio.");
}

void build_gemma4_gguf(Language *language, const LanguageSource *source)
{
    Gemma4Config config;
    read_gemma4_gguf(&config, source);
    build_decoder(&language->text, scope(source->weights, "model"), &config);
}

Vision build_gemma4_mmproj(const LanguageSource *source, const TextConfig *text)
{
    /* The files do not record use_bidirectional_attention. */
    if (!text->side_table.id)
        error_set(
            source->config.error, SINEW_UNSUPPORTED,
            "%s has no per-layer embeddings, like the larger sizes of Gemma 4, whose pictures "
            "need bidirectional attention; sinew runs it only without an mmproj",
            source->config.file);

    Gemma4Tower tower = read_gemma4_mmproj(source);
    return build_gemma4_vision(source, &tower, text->width);
}
