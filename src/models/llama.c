/* The decoder of Llama, SmolLM2, SmolVLM, MiniCPM5, Qwen1.5, Qwen2 and Qwen3.
 *
 *     x = embeddings of the new tokens and pictures
 *     for each layer:  x = block(x), attending to the cache, which x joins
 *     logits = head(norm(last row of x))
 *
 * Past the last layer's keys and values, only a row whose logits are wanted is computed. */
#include "models/llama.h"

#include "nn/layers.h"
#include "nn/positions.h"

typedef struct {
    Value embeddings, head;
} Tables;

static Tables read_tables(Scope body, const LlamaConfig *c)
{
    Scope embeddings = scope(body, "embed_tokens");
    Scope head = scope(root_scope(body.graph), "lm_head");
    if (c->may_tie_head && !has_parameter(head, "weight"))
        head = embeddings;
    else if (c->may_tie_head && !has_parameter(embeddings, "weight"))
        embeddings = head;

    Shape shape = SHAPE(c->vocabulary, c->block.width);
    Value first = parameter(embeddings, "weight", shape);
    return (Tables){first, parameter(head, "weight", shape)};
}

static Value decode(const TextModel *text, Scope body, const LlamaConfig *c)
{
    Graph *g = body.graph;
    Value x = tap(g, "embeddings", slot_read(g, text->embeddings));
    Positions positions = {.rotations = slot_read(g, text->rotations)};
    positions.visible = slot_read(g, text->visible);

    for (size_t layer = 0; layer < c->layers; layer++) {
        Scope block = scope(body, "layers.%zu", layer);
        bool is_last = layer + 1 == c->layers;
        Value wanted = is_last ? slot_read(g, text->wanted) : NO_VALUE;

        KeyValues added;
        x = cached_decoder_block(block, &c->block, x, positions, wanted, &added);
        if (is_last)
            tap(g, "last_values", added.values);
        ignore_parameters(block, "self_attn.rotary_emb.inv_freq");
    }
    return rms_norm(scope(body, "norm"), x, c->block.epsilon);
}

TextModel build_llama(Scope body, const LlamaConfig *config)
{
    Graph *g = body.graph;
    TextModel text = {.width = config->block.width,
                      .head_size = config->block.head_size,
                      .vocabulary = config->vocabulary,
                      .context_length = config->context_length,
                      .frequencies = config->frequencies};
    text.tokens = slot_declare(g, "tokens", 1);
    text.embeddings = slot_declare(g, "embeddings", text.width);
    text.rotations = slot_declare(g, "rotations", text.head_size);
    text.visible = slot_declare(g, "visible keys", 2);
    text.wanted = slot_declare(g, "wanted rows", 1);
    text.logits = slot_declare(g, "logits", text.vocabulary);
    Tables tables = read_tables(body, config);

    text.embedding_stage = stage_begin(g, "embedding");
    slot_append(g, text.embeddings, gather(g, tables.embeddings, slot_read(g, text.tokens)));

    text.stage = stage_begin(g, "decoder");
    Value logits = project(g, decode(&text, body, config), tables.head);
    slot_append(g, text.logits, tap(g, "logits", logits));
    return text;
}

void text_limit(const TextModel *text, size_t chunk, size_t context_length, SlotLimits *limits)
{
    limits->of[text->tokens.index] = sequence(MOST_EMBEDDED_TOKENS);
    limits->of[text->embeddings.index] = sequence(chunk);
    limits->of[text->rotations.index] = sequence(chunk);
    limits->of[text->visible.index] = sequence(chunk);
    limits->of[text->wanted.index] = sequence(1);
    limits->of[text->logits.index] = sequence(1);
    limits->cache_rows = context_length;
    limits->queued[text->embedding_stage.index] = chunk;
}

void text_embed(const TextModel *text, Runner *runner, const int32_t *tokens, size_t count)
{
    fill_tokens(runner, text->tokens, tokens, count);
    runner_queue(runner, text->embedding_stage);
}

const float *text_run(const TextModel *text, Runner *runner, size_t position, bool wants_logits)
{
    size_t rows = grid_rows(runner_slot(runner, text->embeddings).grid);
    float *rotations = runner_fill(runner, text->rotations, sequence(rows));
    float *wanted = runner_fill(runner, text->wanted, sequence(wants_logits));
    if (!rotations || !wanted)
        return NULL;

    fill_rotations_at((Span){position, rows}, text->head_size, text->frequencies, rotations);
    fill_causal_ranges(runner, text->visible, (Span){position, rows}, 0);
    *wanted = (float)(rows - 1);
    runner->kept_rows = position;
    runner_empty(runner, text->logits);

    bool has_run = runner_run(runner, text->stage);
    runner_empty(runner, text->embeddings);
    return has_run && wants_logits ? runner_slot(runner, text->logits).values : NULL;
}
