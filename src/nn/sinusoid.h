/* The Transformer's sinusoid of a whole number, which tells a network a time or a row. */
#ifndef SINEW_NN_SINUSOID_H
#define SINEW_NN_SINUSOID_H

#include "graph/graph.h"

typedef enum {
    SINES_FIRST,
    COSINES_FIRST,
    SINES_AND_COSINES_IN_TURN
} SinusoidOrder;

/* Pair i of n has the frequency 10000^(-i / n), or 10000^(-i / (n - 1)) if it `reaches_base`. */
typedef struct {
    size_t width; /* if it is odd, the last channel is 0 */
    SinusoidOrder order;
    bool reaches_base;
} Sinusoid;

/* A stored constant with a row for each position. */
Value sinusoid(Graph *g, Sinusoid kind, Span positions);

#endif
