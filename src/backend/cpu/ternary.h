/* Products with ternary weights, which stay in 2 bits. */
#ifndef SINEW_BACKEND_CPU_TERNARY_H
#define SINEW_BACKEND_CPU_TERNARY_H

#include "backend/cpu/job.h"

size_t ternary_packed_size(const Matrix *weight);
bool pack_ternary(Pool *pool, const Graph *graph, const Node *node, uint8_t *packed);

/* A left operand: a block of codes for each row, and then the next block of each. */
typedef struct {
    int8_t *codes;
    RoundedRow *rows;
    size_t depth;
} Rounded;

Rounded carve_rounded(Carver *carver, size_t rows, size_t depth);
void round_rows(const Kernels *kernels, Source source, size_t rows, Rounded rounded);

/* For at most MAX_PANELS. `skipped` is as in a Matmul. */
void multiply_rounded(const Kernels *kernels, const uint8_t *packed, Span panels, size_t skipped,
                      Rounded left, size_t rows, Target sums);

#endif
