#include "nn/bert.h"

#include "nn/layers.h"

#define WORDS "embeddings.word_embeddings.weight"
#define POSITIONS "embeddings.position_embeddings.weight"
#define TOKEN_TYPES "embeddings.token_type_embeddings.weight"

void measure_bert(Scope s, BertConfig *c)
{
    Shape words = parameter_shape(s, WORDS);
    c->vocabulary = words.sides[0];
    c->width = words.sides[1];
    c->positions = parameter_shape(s, POSITIONS).sides[0];
    c->token_types = parameter_shape(s, TOKEN_TYPES).sides[0];
    c->hidden = parameter_shape(s, "encoder.layer.0.intermediate.dense.weight").sides[0];

    c->layers = 0;
    while (has_parameter(scope(s, "encoder.layer.%zu", c->layers), "output.dense.weight"))
        c->layers++;
}

static Value embed(Scope s, const BertConfig *c, BertInput input)
{
    Graph *g = s.graph;
    Value words = parameter(s, WORDS, SHAPE(c->vocabulary, c->width));
    Value positions = parameter(s, POSITIONS, SHAPE(c->positions, c->width));
    Value types = parameter(s, TOKEN_TYPES, SHAPE(c->token_types, c->width));

    Value x = add(g, gather(g, words, input.tokens), slice_rows(g, types, (Span){0, 1}));
    x = add(g, x, gather(g, positions, input.positions));
    return layer_norm(scope(s, "embeddings.LayerNorm"), x, c->epsilon);
}

static Value add_and_norm(Scope output, const BertConfig *c, Value x, Value inner)
{
    x = add(output.graph, x, linear(scope(output, "dense"), inner, c->width));
    return layer_norm(scope(output, "LayerNorm"), x, c->epsilon);
}

static Value attend(Scope s, const BertConfig *c, Value x, Value visible)
{
    Value queries = linear(scope(s, "query"), x, c->width);
    Value keys = linear(scope(s, "key"), x, c->width);
    Value values = linear(scope(s, "value"), x, c->width);
    return attention(s.graph, queries, keys, values, visible, c->width / c->heads);
}

Value bert(Scope s, const BertConfig *c, BertInput input)
{
    ignore_parameters(s, "pooler.");
    ignore_parameters(s, "embeddings.position_ids");

    Value x = embed(s, c, input);
    for (size_t index = 0; index < c->layers; index++) {
        Scope layer = scope(s, "encoder.layer.%zu", index);
        Value h = attend(scope(layer, "attention.self"), c, x, input.visible);
        x = add_and_norm(scope(layer, "attention.output"), c, x, h);

        h = linear(scope(layer, "intermediate.dense"), x, c->hidden);
        x = add_and_norm(scope(layer, "output"), c, x, activate(s.graph, c->activation, h));
    }
    return x;
}

static bool is_mark(const SentenceMarks *marks, float token)
{
    for (size_t i = 0; i < SENTENCE_MARKS; i++)
        if ((float)marks->ids[i] == token)
            return true;
    return false;
}

static void fill_sub_sentence(Span rows, float *visible, float *positions)
{
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        visible[2 * row] = (float)rows.first;
        visible[2 * row + 1] = (float)(rows.first + rows.count);
        if (positions)
            positions[row] = (float)(row - rows.first);
    }
}

void fill_sub_sentences(const float *tokens, size_t count, const SentenceMarks *marks,
                        float *visible, float *positions)
{
    for (size_t row = 0, first = 1; row < count; row++) {
        fill_sub_sentence((Span){row, 1}, visible, positions);
        if (row > 0 && row + 1 < count && is_mark(marks, tokens[row])) {
            fill_sub_sentence((Span){first, row + 1 - first}, visible, positions);
            first = row + 1;
        }
    }
}
