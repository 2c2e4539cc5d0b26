/* The decoder of Llama, SmolLM2, SmolVLM, MiniCPM5, Qwen1.5, Qwen2, Qwen3, Qwen3-VL and Nanbeige.
 *
 *     x = embeddings of the new tokens and pictures
 *     for each layer k:  x = block(x), attending to the cache, which x joins; x += any deepstack k
 *     logits = head(norm(last row of x))
 *
 * Past the last layer's keys and values, only a row whose logits are wanted is computed. */
#include "models/languages/llama/llama.h"

#include <string.h>

#include "models/languages/gguf.h"
#include "nn/layers.h"

static Value decode(Scope body, const LlamaConfig *c, const TextInputs *in)
{
    Graph *g = body.graph;
    Value x = in->embeddings;
    Positions positions = {.rotations = in->rotations[0], .visible = in->visible};

    size_t depth = (1 + c->repeats) * c->layers;
    for (size_t layer = 0; layer < depth; layer++) {
        Scope block = scope(body, "layers.%zu", layer % c->layers);
        bool is_last = layer + 1 == depth;
        if (c->norms_between_passes && layer > 0 && layer % c->layers == 0)
            x = rms_norm(scope(body, "norm"), x, c->block.epsilon);

        KeyValues added;
        x = cached_decoder_block(block, &c->block, x, positions, is_last ? in->wanted : NO_VALUE,
                                 &added);
        if (is_last)
            tap(g, "last_values", added.values);
        if (layer < c->deepstack_count)
            x = add(g, x,
                    is_last ? gather(g, in->deepstack[layer], in->wanted) : in->deepstack[layer]);
        ignore_parameters(block, "self_attn.rotary_emb.inv_freq");
    }
    return rms_norm(scope(body, "norm"), x, c->block.epsilon);
}

TextConfig llama_shell(const LlamaConfig *config)
{
    const LlamaConfig *c = config;
    return (TextConfig){.width = c->block.width,
                        .vocabulary = c->vocabulary,
                        .context_length = c->context_length,
                        .may_tie_head = c->may_tie_head,
                        .rotaries = {{c->rotated_size, c->frequencies, c->sections}},
                        .deepstack_count = c->deepstack_count};
}

TextModel build_llama(Scope body, const LlamaConfig *config)
{
    TextConfig shell = llama_shell(config);
    TextModel text;
    TextInputs in = begin_decoder(&text, body, &shell);
    end_decoder(&text, body.graph, project(body.graph, decode(body, config, &in), in.head));
    return text;
}

static const Family *family_of(const Language *language)
{
    static const Family *const others[] = {&QWEN2_FAMILY, &QWEN3_FAMILY};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(language->architecture, others[i]->name) == 0)
            return others[i];
    return &LLAMA_FAMILY;
}

void build_llama_folder(Language *language, const LanguageSource *source)
{
    LlamaConfig c = read_llama_config(source->weights.graph, source->config, family_of(language));
    language->text = build_llama(scope(source->weights, "model"), &c);
}

void build_llama_gguf(Language *language, const LanguageSource *source)
{
    LlamaConfig c = read_llama_gguf(source, family_of(language));
    refuse_unknown_decoder_keys(decoder_keys(source), NULL);
    language->text = build_llama(scope(source->weights, "model"), &c);
}
