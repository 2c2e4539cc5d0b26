/* The decoder attends to the padding too, and a sub-sentence ends only before the last row. So the
 * length to which a task is padded changes the actions, and a checkpoint lists it for each task:
 *
 *     [CLS] words [SEP] | [PAD] ...       | zeros ...
 *     real rows         | to BERT's length | to padding_length */
#include "models/policies/turbovla/text.h"

#include <string.h>

#include "models/policies/turbovla/files.h"
#include "nn/layers.h"

enum {
    RANGE_ENDS = 2
};

typedef struct {
    size_t real_rows, rows;
    float values[]; /* each row's visible range, and then the rows */
} EncodedTask;

/* ---- The graph ---- */

static int32_t required_token(const PolicySource *source, const char *token)
{
    int32_t id = 0;
    if (!tokenizer_find(source->tokenizer, token, &id))
        error_set(source->config.error, SINEW_BAD_FILE, "%s is not BERT's: it has no token \"%s\"",
                  source->tokenizer_path, token);
    return id;
}

static ListedTask read_listed_task(const PolicySource *source, const TurboConfig *c, Json entry)
{
    Error *error = entry.error;
    size_t length = strlen(entry.key);
    int64_t most = (int64_t)c->most_tokens;
    ListedTask task = {.text = keep_text(source, entry.key),
                       .rows = (size_t)json_integer(entry, most, 2, most)};

    Encoding encoding;
    EncodeOptions options = {.add_special_tokens = true, .max_tokens = c->most_tokens};
    TokenizerScratch *scratch = tokenizer_scratch_create(source->tokenizer, length, error);
    if (scratch && tokenizer_encode(source->tokenizer, scratch, entry.key, length, options,
                                    &encoding, error)) {
        int32_t *tokens = region_allocate(source->region, encoding.count, sizeof *tokens, error);
        task.tokens = tokens ? memcpy(tokens, encoding.ids, encoding.count * sizeof *tokens) : NULL;
        task.token_count = encoding.count;
    }
    tokenizer_scratch_free(scratch);
    return task;
}

static void read_listed_tasks(TurboText *text, const PolicySource *source)
{
    Json table = json_field(json_field(source->config, "text"), "padding_length_by_instruction");
    size_t count = 0;
    for (JsonCursor cursor = json_fields(table); json_next(&cursor);)
        count++;
    if (count > 0 && !text->config->pads)
        json_refuse(table, SINEW_BAD_FILE, "it needs a padding_length");

    text->listed = region_allocate(source->region, count, sizeof *text->listed, table.error);
    for (JsonCursor cursor = json_fields(table); !failed(table.error) && json_next(&cursor);)
        text->listed[text->listed_count++] = read_listed_task(source, text->config, cursor.field);
}

size_t build_turbo_text(TurboText *text, const PolicySource *source, const TurboConfig *c)
{
    Graph *g = source->weights.graph;
    *text = (TurboText){.config = c,
                        .marks = {{required_token(source, "[CLS]"), required_token(source, "[SEP]"),
                                   required_token(source, "."), required_token(source, "?")}},
                        .padding_token = required_token(source, "[PAD]")};
    read_listed_tasks(text, source);
    BertConfig encoder = read_turbo_bert(source);

    text->tokens = slot_declare(g, "tokens", 1);
    text->positions = slot_declare(g, "positions", 1);
    text->visible = slot_declare(g, "visible keys", RANGE_ENDS);
    text->encoded = slot_declare(g, "encoded task", c->width);
    text->rows = slot_declare(g, "task", c->width);
    text->sentences = slot_declare(g, "sub-sentences", RANGE_ENDS);
    text->real_rows = slot_declare(g, "real rows", 1);
    text->rows_or_zero = slot_declare(g, "rows or zero", 1);

    /* BERT magnifies the errors of a token that sees only itself. */
    text->stage = stage_begin(g, "task");
    mark_delicate(g, text->stage);
    mark_seldom(g, text->stage);
    BertInput input = {.tokens = tap(g, "tokens", slot_read(g, text->tokens))};
    input.positions = slot_read(g, text->positions);
    input.visible = slot_read(g, text->visible);
    Value x = tap(g, "text", bert(scope(source->weights, TURBOVLA_BERT), &encoder, input));
    Scope projection = scope(source->weights, "text_encoder.text_projection");
    slot_append(g, text->encoded, linear(projection, x, c->width));

    const float *bias = parameter_values(projection, "bias", c->width);
    float *blank = region_allocate(source->region, c->width, sizeof *blank, source->config.error);
    if (bias && blank)
        text->blank_row = memcpy(blank, bias, c->width * sizeof *blank);
    return sizeof(EncodedTask) + c->most_tokens * (RANGE_ENDS + c->width) * sizeof(float);
}

Value without_padding(Graph *g, const TurboText *text, Value x)
{
    return text->config->pads ? gather(g, x, slot_read(g, text->real_rows)) : x;
}

Value with_zero_padding(Graph *g, const TurboText *text, Value x)
{
    if (!text->config->pads)
        return x;

    Value zero = constant_filled(g, 1, channels_of(g, x), 0);
    return gather(g, concatenate(g, zero, x), slot_read(g, text->rows_or_zero));
}

/* ---- Requests ---- */

void limit_turbo_text(const TurboText *text, SlotLimits *slots)
{
    const Slot all[] = {text->tokens, text->positions, text->visible,   text->encoded,
                        text->rows,   text->sentences, text->real_rows, text->rows_or_zero};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        slots->of[all[i].index] = sequence(text->config->most_tokens);
}

/* The authors look a task up by its very text, though "Open" and "open" have the same tokens. */
static bool is_task(const ListedTask *listed, const PolicyInput *input)
{
    if (input->task)
        return strcmp(listed->text, input->task) == 0;
    return listed->token_count == input->token_count &&
           memcmp(listed->tokens, input->tokens, input->token_count * sizeof(int32_t)) == 0;
}

static size_t padded_length(const TurboText *text, const PolicyInput *input)
{
    for (size_t i = 0; i < text->listed_count; i++)
        if (is_task(&text->listed[i], input))
            return text->listed[i].rows;
    return text->config->most_tokens;
}

/* Fills the slot with the tokens that BERT is given, and returns how many they are. */
static size_t lay_out(const TurboText *text, Runner *runner, const PolicyInput *input,
                      EncodedTask *task)
{
    const TurboConfig *c = text->config;
    size_t real = input->token_count;
    while (real > 1 && input->tokens[real - 1] == text->padding_token)
        real--;

    /* A caller that pads its own tokens has chosen their length. */
    size_t length = real;
    if (c->pads)
        length = real < input->token_count ? input->token_count : padded_length(text, input);
    task->real_rows = smaller(real, length);
    task->rows = c->pads ? c->most_tokens : real;

    /* A task that is cut keeps its [SEP]. */
    float *ids = runner_fill(runner, text->tokens, sequence(length));
    float *positions = runner_fill(runner, text->positions, sequence(length));
    if (!ids || !positions)
        return 0;
    for (size_t row = 0; row < length; row++)
        ids[row] = (float)(row < real ? input->tokens[row] : text->padding_token);
    ids[task->real_rows - 1] = (float)input->tokens[real - 1];

    fill_sub_sentences(ids, length, &text->marks, task->values, positions);
    for (size_t row = 0; !c->splits_sentences && row < length; row++)
        positions[row] = (float)row;
    return length;
}

void encode_turbo_task(const TurboText *text, Runner *runner, const PolicyInput *input,
                       void *encoded)
{
    const TurboConfig *c = text->config;
    EncodedTask *task = encoded;
    size_t length = lay_out(text, runner, input, task);
    float *ranges = task->values;
    for (size_t row = length; row < task->rows; row++) {
        ranges[RANGE_ENDS * row] = (float)row;
        ranges[RANGE_ENDS * row + 1] = (float)(row + 1);
    }

    float *visible = runner_fill(runner, text->visible, sequence(length));
    for (size_t i = 0; visible && i < RANGE_ENDS * length; i++)
        visible[i] = c->splits_sentences ? ranges[i] : (float)(i % RANGE_ENDS * task->real_rows);
    if (!runner_run(runner, text->stage))
        return;

    size_t row_bytes = c->width * sizeof(float);
    float *rows = ranges + RANGE_ENDS * task->rows;
    memcpy(rows, runner_slot(runner, text->encoded).values, length * row_bytes);
    for (size_t row = task->real_rows; row < task->rows; row++) {
        if (c->zeroes_padding)
            memset(rows + row * c->width, 0, row_bytes);
        else if (row >= length)
            memcpy(rows + row * c->width, text->blank_row, row_bytes);
    }
}

void fill_turbo_task(const TurboText *text, Runner *runner, const void *encoded)
{
    const EncodedTask *task = encoded;
    runner_append(runner, text->sentences, task->values, task->rows);
    runner_append(runner, text->rows, task->values + RANGE_ENDS * task->rows, task->rows);

    float *real = runner_fill(runner, text->real_rows, sequence(task->real_rows));
    float *or_zero = runner_fill(runner, text->rows_or_zero, sequence(task->rows));
    for (size_t row = 0; real && or_zero && row < task->rows; row++) {
        or_zero[row] = row < task->real_rows ? (float)(row + 1) : 0;
        if (row < task->real_rows)
            real[row] = (float)row;
    }
}
