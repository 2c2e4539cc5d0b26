#include "models/backbones/eagle.h"

#include "models/shared/decoders.h"
#include "nn/layers.h"

/* ---- The graph ---- */

void declare_eagle_slots(Eagle *eagle, Graph *graph)
{
    const DecoderConfig *text = &eagle->config.text.block;
    eagle->tokens = slot_declare(graph, "tokens", 1);
    eagle->prompt = slot_declare(graph, "prompt", text->width);
    eagle->rotations = slot_declare(graph, "rotations", text->head_size);
    eagle->visible = slot_declare(graph, "visible keys", 2);
}

Value finish_eagle_connector(Scope connector, Value x)
{
    Graph *g = connector.graph;
    return linear(scope(connector, "3"), activate(g, MAP_GELU, x), channels_of(g, x));
}

static void build_text_stage(Eagle *eagle, Scope language)
{
    const LlamaConfig *c = &eagle->config.text;
    Graph *g = language.graph;
    eagle->text_stage = stage_begin(g, "text");

    const char *name = embedding_table_name(language, "model.embed_tokens.weight", "lm_head.weight",
                                            c->may_tie_head);
    Value table = parameter(language, name, SHAPE(c->vocabulary, c->block.width));
    slot_append(g, eagle->prompt, gather(g, table, slot_read(g, eagle->tokens)));
}

/* Upstream deletes the later layers, so the last that is kept goes through the final norm. */
Value build_eagle_decoder(Eagle *eagle, Scope language, size_t layers)
{
    const LlamaConfig *c = &eagle->config.text;
    Graph *g = language.graph;
    Scope model = scope(language, "model");
    build_text_stage(eagle, language);

    eagle->stage = stage_begin(g, "policy");
    Value x = tap(g, "prefix", slot_read(g, eagle->prompt));
    Value rotations = slot_read(g, eagle->rotations);
    Positions positions = {.rotations = rotations, .visible = slot_read(g, eagle->visible)};

    x = decoder_layers(model, &c->block, layers, x, positions, NO_VALUE);
    ignore_layers(scope(model, "layers"), layers, c->layers);
    return rms_norm(scope(model, "norm"), x, c->block.epsilon);
}

/* ---- Requests ---- */

void eagle_limit(const Eagle *eagle, size_t pictures, size_t rows, SlotLimits *limits)
{
    limits->of[eagle->tokens.index] = sequence(rows);
    limits->of[eagle->prompt.index] = sequence(rows);
    limits->of[eagle->rotations.index] = sequence(rows);
    limits->of[eagle->visible.index] = sequence(rows);
    limits->queued[eagle->text_stage.index] = pictures + 1;
}

/* Passes the next tokens that are a picture's, or else that are not, and counts them. */
static size_t pass_run(EagleReading *r, bool of_picture)
{
    size_t first = r->next_token;
    while (r->next_token < r->input->token_count &&
           (r->input->tokens[r->next_token] == r->eagle->config.picture_token) == of_picture)
        r->next_token++;
    return r->next_token - first;
}

static void embed_text(EagleReading *r)
{
    const int32_t *text = r->input->tokens + r->next_token;
    size_t count = pass_run(r, false);
    r->rows += count;
    if (count > 0) {
        fill_tokens(r->runner, r->eagle->tokens, text, count);
        runner_queue(r->runner, r->eagle->text_stage);
    }
}

static void refuse_prompt(const EagleReading *r, size_t rows)
{
    error_set(r->runner->error, SINEW_BAD_INPUT,
              "the prompt must have one run of %s%zu picture tokens for each picture, and the "
              "task may have none",
              r->eagle->takes_marks ? "1 or " : "", rows);
}

EagleReading eagle_begin(const Eagle *eagle, Runner *runner, const PolicyInput *input)
{
    EagleReading reading = {eagle, runner, input, .next_token = 0};
    embed_text(&reading);
    return reading;
}

void eagle_pass_picture(EagleReading *reading, size_t rows)
{
    size_t run = pass_run(reading, true);
    if (run != rows && !(run == 1 && reading->eagle->takes_marks))
        refuse_prompt(reading, rows);

    reading->pictures[reading->picture_count++] = (Span){reading->rows, rows};
    reading->rows += rows;
    embed_text(reading);
}

static bool is_pictures(const EagleReading *r, size_t row)
{
    for (size_t i = 0; i < r->picture_count; i++)
        if (row >= r->pictures[i].first && row - r->pictures[i].first < r->pictures[i].count)
            return true;
    return false;
}

/* The stage saw the ids piece by piece, so the host shows them whole, with one for each row. */
static void show_tokens(const EagleReading *r)
{
    int32_t mark = r->eagle->config.picture_token;
    float *ids = runner_fill(r->runner, r->eagle->tokens, sequence(r->rows));
    if (!ids)
        return;

    const int32_t *text = r->input->tokens;
    for (size_t row = 0; row < r->rows; row++) {
        bool is_text = !is_pictures(r, row);
        while (is_text && *text == mark)
            text++;
        ids[row] = (float)(is_text ? *text++ : mark);
    }
    runner_tap(r->runner, "tokens", ids, r->rows, 1);
}

void eagle_end(const EagleReading *reading)
{
    const Eagle *eagle = reading->eagle;
    const LlamaConfig *text = &eagle->config.text;
    if (reading->next_token < reading->input->token_count)
        refuse_prompt(reading, reading->pictures[0].count);
    show_tokens(reading);

    Span positions = {0, reading->rows};
    fill_rope_table(reading->runner, eagle->rotations, positions, text->frequencies);
    fill_causal_ranges(reading->runner, eagle->visible, positions, 0);
}

void eagle_find_rows(const EagleReading *reading, Slot text, Slot pictures)
{
    size_t seen = 0;
    for (size_t i = 0; i < reading->picture_count; i++)
        seen += reading->pictures[i].count;

    float *of_text = runner_fill(reading->runner, text, sequence(reading->rows - seen));
    float *of_pictures = runner_fill(reading->runner, pictures, sequence(seen));
    for (size_t row = 0; of_text && of_pictures && row < reading->rows; row++) {
        if (is_pictures(reading, row))
            *of_pictures++ = (float)row;
        else
            *of_text++ = (float)row;
    }
}
