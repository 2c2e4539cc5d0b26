#include "models/shared/decoders.h"

#include "nn/positions.h"

Value decoder_layers(Scope s, const DecoderConfig *c, size_t count, Value x, Positions positions,
                     Value wanted)
{
    for (size_t layer = 0; layer < count; layer++)
        x = narrowing_decoder_block(scope(s, "layers.%zu", layer), c, x, positions,
                                    layer + 1 == count ? wanted : NO_VALUE, &(KeyValues){0});
    return x;
}

void ignore_layers(Scope list, size_t first, size_t end)
{
    for (size_t layer = first; layer < end; layer++)
        ignore_parameters(scope(list, "%zu", layer), "");
}

float *rope_frequencies(Graph *graph, size_t head_size, double base)
{
    float *frequencies = graph_floats(graph, 1, head_size / 2);
    if (frequencies)
        fill_frequencies(head_size, base, frequencies);
    return frequencies;
}

const char *embedding_table_name(Scope s, const char *table, const char *head, bool may_be_tied)
{
    ignore_parameters(s, head);
    return may_be_tied && !has_parameter(s, table) && has_parameter(s, head) ? head : table;
}
