/* Writes weights and tables in the layouts of wire/layout.h, into zeroed memory. Each function
 * returns whether every number was finite. */
#ifndef SINEW_BACKEND_HEXAGON_PACK_H
#define SINEW_BACKEND_HEXAGON_PACK_H

#include "base/tensor.h"
#include "wire/layout.h"

typedef struct {
    const Matrix *stored;
    Sweep sweep;
    WeightForm form;
    WeightLayout layout;
    float step; /* of a ternary one */
} NpuWeight;

/* These write one row of the weight as a column of its panel. `space` holds two rows of floats. */
bool pack_word_column(const NpuWeight *weight, size_t row, uint8_t *panel, float *space);
bool pack_byte_column(const NpuWeight *weight, size_t row, uint8_t *panel, float *space);
bool pack_ternary_column(const NpuWeight *weight, size_t row, uint8_t *panel);

/* The DSP has one offset for a group, so the zeros of its halves must go into their levels. Where
 * those would not be whole numbers within a byte, the weight has no such form. */
bool has_byte_form(const Matrix *weight);

/* For a weight that is not quantised yet, the form of Q8_0. */
WeightForm byte_form(ElementType type);

TableKind table_kind(const Matrix *table);

/* `space` holds one row of floats. */
bool pack_table_row(const Matrix *table, size_t row, uint8_t *packed, float *space);

#endif
