/* Qwen3-VL's decoder, run once over a whole prompt.
 *
 *     x = the prompt's embeddings, with each picture's in place of its token
 *     for each layer k:  x = block(x), and then deepstack k is added to the pictures' rows
 *
 * The policies read the last layer's own result, so nothing is added to that. */
#include "models/backbones/qwen3_vl.h"

#include "models/shared/decoders.h"

/* ---- The graph ---- */

static void build_embedding_stage(QwenBackbone *b, Scope s)
{
    Graph *g = s.graph;
    const LlamaConfig *c = &b->config.text;

    const char *name = embedding_table_name(s, "model.language_model.embed_tokens.weight",
                                            "lm_head.weight", c->may_tie_head);
    Value table = parameter(s, name, SHAPE(c->vocabulary, c->block.width));

    b->embedding_stage = stage_begin(g, "embedding");
    slot_append(g, b->text, gather(g, table, tap(g, "tokens", slot_read(g, b->tokens))));
}

static Value decode(const QwenBackbone *b, Scope s, const Slot *wanted)
{
    Graph *g = s.graph;
    const LlamaConfig *c = &b->config.text;
    Value text = slot_read(g, b->text);
    Value x = concatenate(g, text, slot_read(g, b->tower.embeddings));
    x = tap(g, "prefix", gather(g, x, slot_read(g, b->order)));

    Positions positions = {.rotations = slot_read(g, b->rotations)};
    positions.visible = slot_read(g, b->visible);
    Value deepstack_order = slot_read(g, b->deepstack_order);
    Value zeros = constant_filled(g, 1, c->block.width, 0);

    for (size_t layer = 0; layer < c->layers; layer++) {
        Value rows = wanted && layer + 1 == c->layers ? slot_read(g, *wanted) : NO_VALUE;
        KeyValues own = {0};
        x = narrowing_decoder_block(scope(s, "layers.%zu", layer), &c->block, x, positions, rows,
                                    &own);

        if (layer < b->tower.deepstack_count) {
            Value added = concatenate(g, zeros, slot_read(g, b->tower.deepstack[layer]));
            x = add(g, x, gather(g, added, deepstack_order));
        }
    }

    ignore_layers(scope(s, "layers"), c->layers, b->config.trained_layers);
    ignore_parameters(s, "norm.");
    return tap(g, "backbone", x);
}

Value build_qwen_backbone(QwenBackbone *backbone, Scope s, const QwenProcessor *processor,
                          const Slot *wanted)
{
    Graph *g = s.graph;
    QwenBackbone *b = backbone;
    const LlamaConfig *text = &b->config.text;
    b->tokens = slot_declare(g, "tokens", 1);
    b->text = slot_declare(g, "text embeddings", text->block.width);
    b->order = slot_declare(g, "rows of the prompt", 1);
    b->deepstack_order = slot_declare(g, "rows of the deepstack", 1);
    b->rotations = slot_declare(g, "rotations", text->block.head_size);
    b->visible = slot_declare(g, "visible keys", 2);

    build_embedding_stage(b, s);
    build_qwen_tower(&b->tower, scope(s, "model.visual"), &b->config.tower, processor,
                     larger(text->layers, 1) - 1);
    b->stage = stage_begin(g, "policy");
    return decode(b, scope(s, "model.language_model"), wanted);
}

/* ---- Requests ---- */

void qwen_backbone_limit(const QwenBackbone *backbone, size_t pictures, size_t picture_tokens,
                         size_t text_tokens, SlotLimits *limits)
{
    const QwenBackbone *b = backbone;
    size_t rows = size_sum(text_tokens, size_product(pictures, picture_tokens));
    qwen_tower_limit(&b->tower, pictures, picture_tokens, limits);
    limits->of[b->tokens.index] = sequence(text_tokens);
    limits->of[b->text.index] = sequence(text_tokens);
    limits->of[b->order.index] = sequence(rows);
    limits->of[b->deepstack_order.index] = sequence(rows);
    limits->of[b->rotations.index] = sequence(rows);
    limits->of[b->visible.index] = sequence(rows);
}

void qwen_refuse_resized_frame(const Picture *frame, Error *error)
{
    error_set(error, SINEW_BAD_INPUT,
              "a frame of %zu x %zu is given as already resized, but the policy's own resize makes "
              "a smaller one",
              frame->width, frame->height);
}

static size_t count_token(const QwenPrompt *prompt, int32_t token)
{
    size_t count = 0;
    for (size_t i = 0; i < prompt->token_count; i++)
        count += prompt->tokens[i] == token;
    return count;
}

static size_t picture_rows(const QwenPrompt *prompt)
{
    size_t rows = 0;
    for (size_t picture = 0; picture < prompt->picture_count; picture++)
        rows += grid_rows(prompt->pictures[picture]);
    return rows;
}

static size_t prompt_rows(const QwenBackbone *b, const QwenPrompt *prompt)
{
    return prompt->token_count - count_token(prompt, b->config.picture_token) +
           picture_rows(prompt);
}

/* Whether the picture tokens are one run for each picture, with a token for each of its rows. */
static bool spells_out_pictures(const QwenBackbone *b, const QwenPrompt *prompt)
{
    size_t picture = 0;
    size_t run = 0;
    for (size_t i = 0; i <= prompt->token_count; i++) {
        if (i < prompt->token_count && prompt->tokens[i] == b->config.picture_token) {
            run++;
        } else if (run > 0) {
            if (picture == prompt->picture_count || run != grid_rows(prompt->pictures[picture++]))
                return false;
            run = 0;
        }
    }
    return picture == prompt->picture_count;
}

static bool check_prompt(const QwenBackbone *b, const QwenPrompt *prompt, Error *error)
{
    size_t marks = count_token(prompt, b->config.picture_token);
    if (marks != prompt->picture_count && !spells_out_pictures(b, prompt))
        error_set(error, SINEW_BAD_INPUT,
                  "the prompt has %zu picture tokens for %zu pictures, which take %zu when spelt "
                  "out; a task may not hold " QWEN_PICTURE_TOKEN,
                  marks, prompt->picture_count, picture_rows(prompt));
    return !failed(error);
}

void qwen_read_prompt(const QwenBackbone *backbone, Runner *runner, const QwenPrompt *prompt)
{
    const QwenBackbone *b = backbone;
    const LlamaConfig *text = &b->config.text;
    if (!check_prompt(b, prompt, runner->error))
        return;

    fill_tokens(runner, b->tokens, prompt->tokens, prompt->token_count);
    runner_queue(runner, b->embedding_stage);

    size_t rows = prompt_rows(b, prompt);
    float *order = runner_fill(runner, b->order, sequence(rows));
    float *deepstack_order = runner_fill(runner, b->deepstack_order, sequence(rows));
    float *rotations = runner_fill(runner, b->rotations, sequence(rows));
    fill_causal_ranges(runner, b->visible, (Span){0, rows}, 0);
    if (failed(runner->error))
        return;

    const Grid *picture = prompt->pictures;
    size_t position = 0;
    size_t seen = 0;
    bool is_spelt_out = spells_out_pictures(b, prompt);
    for (size_t i = 0; i < prompt->token_count; i++) {
        bool is_picture = prompt->tokens[i] == b->config.picture_token;
        Grid grid = is_picture ? *picture++ : sequence(1);
        for (size_t row = 0; row < grid_rows(grid); row++, seen += is_picture) {
            *order++ = (float)(is_picture ? prompt->token_count + seen : i);
            *deepstack_order++ = (float)(is_picture ? 1 + seen : 0);
            Cell cell = {row / grid.width, row % grid.width};
            fill_interleaved_rotations(cell_coordinates(position, cell), text->sections,
                                       text->block.head_size, text->frequencies, rotations);
            rotations += text->block.head_size;
        }
        position += larger(grid.height, grid.width);
        i += is_spelt_out ? grid_rows(grid) - 1 : 0;
    }
}

void qwen_find_rows(const QwenBackbone *backbone, Runner *runner, const QwenPrompt *prompt,
                    int32_t token, bool holds, Slot slot)
{
    int32_t picture_token = backbone->config.picture_token;
    if (!check_prompt(backbone, prompt, runner->error))
        return;

    size_t holding = token == picture_token ? picture_rows(prompt) : count_token(prompt, token);
    size_t count = holds ? holding : prompt_rows(backbone, prompt) - holding;
    float *indices = runner_fill(runner, slot, sequence(count));

    const Grid *picture = prompt->pictures;
    size_t row = 0;
    bool is_spelt_out = spells_out_pictures(backbone, prompt);
    for (size_t i = 0; indices && i < prompt->token_count; i++) {
        bool is_whole_picture = prompt->tokens[i] == picture_token && !is_spelt_out;
        size_t end = row + (is_whole_picture ? grid_rows(*picture++) : 1);
        for (; row < end; row++)
            if ((prompt->tokens[i] == token) == holds)
                *indices++ = (float)row;
    }
}
