/* The decoder of Qwen3.5 and MiniCPM-V 4.6 and 4.7. Every fourth layer attends, with a gate on
 * each head. The others are delta layers, which keep a state of fixed size instead of a cache:
 *
 *     h = norm(x)
 *     q, k, v = silu(causal convolution(in_proj_qkv(h)))
 *     o = gated delta rule(q, k, v), writing by in_proj_b(h) and forgetting by in_proj_a(h)
 *     x = x + out_proj(norm of each head(o) silu(in_proj_z(h)))
 *     x = x + mlp(norm(x)) */
#include "models/languages/qwen35/qwen35.h"

#include <string.h>

#include "base/elementary.h"
#include "models/languages/gguf.h"
#include "models/languages/qwen35/config.h"
#include "models/languages/qwen3_vl/qwen3_vl.h"
#include "nn/layers.h"

static Value decay_rates(Scope s, const Qwen35Config *c)
{
    float *rates = parameter_values(s, "A_log", c->delta.value_heads);
    for (size_t head = 0; rates && !c->stores_rates && head < c->delta.value_heads; head++)
        rates[head] = (float)-exponential(rates[head]);
    return constant_floats(s.graph, rates, 1, c->delta.value_heads);
}

/* A GGUF file drops the weight's middle axis. */
static Value convolution(Scope s, const Qwen35Config *c, Value x)
{
    size_t channels = channels_of(s.graph, x);
    bool is_flat = parameter_shape(s, "weight").rank == 2;
    Shape shape = is_flat ? SHAPE(channels, c->taps) : SHAPE(channels, 1, c->taps);
    return convolve_causally(s.graph, x, transposed(s.graph, parameter(s, "weight", shape)));
}

static Value delta_branch(Scope s, const Qwen35Config *c, Value h)
{
    Graph *g = s.graph;
    size_t heads = c->delta.value_heads;
    size_t key_width = c->delta.key_heads * c->delta.key_size;
    size_t value_width = heads * c->delta.value_size;

    Value mixed = linear_unbiased(scope(s, "in_proj_qkv"), h, 2 * key_width + value_width);
    Value gate = activate(g, MAP_SILU, linear_unbiased(scope(s, "in_proj_z"), h, value_width));
    Value strengths = linear_unbiased(scope(s, "in_proj_b"), h, heads);
    Value paces = linear_unbiased(scope(s, "in_proj_a"), h, heads);
    paces = add(g, paces, parameter(s, "dt_bias", SHAPE(heads)));

    mixed = activate(g, c->text.block.activation, convolution(scope(s, "conv1d"), c, mixed));
    h = gated_delta(g, mixed, strengths, paces, decay_rates(s, c), c->delta);

    /* This is the one norm whose gain is not 1 + w. */
    Value gain = parameter(s, "norm.weight", SHAPE(c->delta.value_size));
    h = multiply(g, normalise(g, h, gain, NO_VALUE, c->text.block.epsilon, false), gate);
    return linear_unbiased(scope(s, "out_proj"), h, c->text.block.width);
}

static Value delta_block(Scope s, const Qwen35Config *c, Value x, Value wanted, bool is_tapped)
{
    Graph *g = s.graph;
    Value h = decoder_norm(scope(s, "input_layernorm"), &c->text.block, x);
    h = delta_branch(scope(s, "linear_attn"), c, h);
    x = add(g, x, is_tapped ? tap(g, "first_delta", h) : h);
    return decoder_mlp(s, &c->text.block, wanted_rows(g, x, wanted));
}

static Value decode(Scope body, const Qwen35Config *c, const TextInputs *in)
{
    Value x = in->embeddings;
    Positions positions = {.rotations = in->rotations[0], .visible = in->visible};

    for (size_t layer = 0; layer < c->text.layers; layer++) {
        Scope block = scope(body, "layers.%zu", layer);
        Value wanted = layer + 1 == c->text.layers ? in->wanted : NO_VALUE;
        if (c->is_delta[layer]) {
            x = delta_block(block, c, x, wanted, layer == 0);
            continue;
        }

        KeyValues added;
        x = cached_decoder_block(block, &c->text.block, x, positions, wanted, &added);
        if (wanted.id)
            tap(body.graph, "last_values", added.values);
    }
    return decoder_norm(scope(body, "norm"), &c->text.block, x);
}

static TextModel build_decoder(Scope weights, const Qwen35Config *c)
{
    /* transformers saves a decoder that has lost its tower under either name. */
    Scope body = scope(weights, "model.language_model");
    if (!has_parameter(body, "layers.0.input_layernorm.weight"))
        body = scope(weights, "model");

    /* These guess further tokens, which only speculative decoding has a use for. */
    ignore_parameters(weights, "mtp.");
    ignore_parameters(weights, "model.mtp.");

    TextModel text;
    TextConfig shell = llama_shell(&c->text);
    TextInputs in = begin_decoder(&text, body, &shell);
    end_decoder(&text, body.graph, project(body.graph, decode(body, c, &in), in.head));
    return text;
}

TextModel build_qwen35_within(const LanguageSource *source)
{
    Json root = source->config;
    Qwen35Config c = read_qwen35_config(source->weights.graph, json_required(root, "text_config"));
    c.text.may_tie_head |= json_flag(json_field(root, "tie_word_embeddings"), false);
    return build_decoder(source->weights, &c);
}

/* Fine-tunes on text often keep the whole config, and leave out the tower. */
void build_qwen35_folder(Language *language, const LanguageSource *source)
{
    Scope visual = scope(source->weights, "model.visual");
    language->text = build_qwen35_within(source);
    if (has_parameter(visual, "patch_embed.proj.weight"))
        language->vision = build_qwen_vision(source, visual, &language->text.config);
}

void build_qwen35_text_folder(Language *language, const LanguageSource *source)
{
    Qwen35Config c = read_qwen35_config(source->weights.graph, source->config);
    language->text = build_decoder(source->weights, &c);
    ignore_parameters(source->weights, "model.visual.");
}

/* Some published files have no template. As for the 0.8B and 2B, reasoning is off unless asked. */
static const char SPARE_TEMPLATE[] =
    "{% for turn in messages %}"
    "{{ '<|im_start|>' ~ turn.role ~ '\\n' }}"
    "{% for part in ([{'text': turn.content}] if turn.content is string else turn.content) %}"
    "{{ part.text if 'text' in part else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}{{ '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n' }}"
    "{{ '' if enable_thinking else '\\n</think>\\n\\n' }}{% endif %}";

void build_qwen35_gguf(Language *language, const LanguageSource *source)
{
    Qwen35Config c = read_qwen35_gguf(source);
    language->text = build_decoder(source->weights, &c);

    /* MiniCPM-V marks its pictures in another way. */
    if (!source->mmproj.value || !strstr(json_text(projector_type(source), ""), "minicpm"))
        language->spare_template = SPARE_TEMPLATE;
}
