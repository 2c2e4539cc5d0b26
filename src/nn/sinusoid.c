#include "nn/sinusoid.h"

#include "base/elementary.h"

#define BASE 10000.0

static void store_pair(Sinusoid kind, size_t pair, SineCosine turn, float *row)
{
    size_t first = kind.order == SINES_AND_COSINES_IN_TURN ? 2 * pair : pair;
    size_t second = first + (kind.order == SINES_AND_COSINES_IN_TURN ? 1 : kind.width / 2);
    row[kind.order == COSINES_FIRST ? second : first] = (float)turn.sine;
    row[kind.order == COSINES_FIRST ? first : second] = (float)turn.cosine;
}

/* Upstream rounds the exponent, the frequency and the angle to f32, which shows near 1000. */
Value sinusoid(Graph *g, Sinusoid kind, Span positions)
{
    size_t pairs = kind.width / 2;
    size_t intervals = pairs > 1 && kind.reaches_base ? pairs - 1 : larger(pairs, 1);
    float decay = (float)(logarithm(BASE) / (double)intervals);

    float *table = graph_floats(g, positions.count, kind.width);
    for (size_t pair = 0; table && pair < pairs; pair++) {
        float frequency = (float)exponential(-(float)pair * decay);
        for (size_t row = 0; row < positions.count; row++)
            store_pair(kind, pair, sine_cosine((float)(positions.first + row) * frequency),
                       table + row * kind.width);
    }
    return constant_floats(g, table, positions.count, kind.width);
}
