/* Elementwise steps. Each rounds to floats, so fusing them changes no bit. */
#ifndef SINEW_KERNELS_STEPS_H
#define SINEW_KERNELS_STEPS_H

#include "kernels/real.h"
#include "wire/work.h"

/* Floats of a few rows, and at most a panel wide. */
typedef struct {
    Vector of[TILE_HEIGHT * PANEL_VECTORS];
    uint32_t rows, columns;
    Vector *worst; /* takes note of the largest that a step reads */
} Patch;

/* Strides count floats. An operand's is 0 if it is one row for all. */
void patch_load(Patch *patch, const float *values, uint32_t stride);
void patch_store(const Patch *patch, float *values, uint32_t stride);
void patch_step(Patch *patch, StepKind kind, const float *operand, uint32_t stride);

/* Turns a product's totals into floats, with an exponent for each row and for each column. */
void patch_from_totals(Patch *patch, const int32_t *rows, const Vector *columns);

#endif
