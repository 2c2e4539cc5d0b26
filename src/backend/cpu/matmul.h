/* The operands of a matrix product in either precision, and the loop over its blocks. */
#ifndef SINEW_BACKEND_CPU_MATMUL_H
#define SINEW_BACKEND_CPU_MATMUL_H

#include "backend/cpu/job.h"

/* The right operand: weights, keys or values. The layout is the same for every instruction set. */
typedef struct {
    bool is_integer;
    size_t depth, words, count;
    size_t stride;  /* in bytes, from one panel to the next */
    uint8_t *codes; /* [panel][word][PANEL] */
    float *scales;  /* [block][column] */
} Panels;

Panels carve_panels(Carver *carver, bool is_integer, size_t columns, size_t depth);

/* The same panels, cut short along their depth. */
Panels panels_to_depth(Panels panels, size_t depth);

/* The space in which pack_panel quantises. */
int16_t *carve_packing_space(Carver *carver, size_t depth);

/* Fills one panel from up to PANEL rows, each of which becomes a column. */
void pack_panel(const Kernels *kernels, const Panels *panels, size_t panel, Source rows,
                size_t count, int16_t *space);

/* Fills some columns of one panel, and leaves its others as they are. */
void pack_columns(const Kernels *kernels, const Panels *panels, Span columns, Source rows,
                  int16_t *space);

/* The left operand: plain rows of floats, or of codes with their scales. */
typedef struct {
    const uint8_t *bytes;
    size_t stride; /* in bytes */
    const float *scales;
    size_t scale_stride; /* from one block to the next */
    RowTerms *terms;     /* for each block, or NULL */
} Left;

static inline Left left_of_floats(Source rows)
{
    return (Left){(const uint8_t *)rows.values, rows.stride * sizeof(float), NULL, 0, NULL};
}

/* The same rows, from this block of their depth. */
Left left_from_block(Left left, bool is_integer, size_t block);

/* Room for a quantised left operand. */
typedef struct {
    size_t capacity, stride;
    int16_t *codes;
    float *scales;   /* [block][row] */
    RowTerms *terms; /* for each block, of the rows from the first; or NULL */
} Codes;

Codes carve_codes(Carver *carver, size_t rows, size_t depth);
void encode_rows(const Kernels *kernels, const Codes *codes, Span rows, size_t depth,
                 Source source);
Left left_of_codes(const Codes *codes);

typedef struct {
    size_t rows;
    Left left;
    const Panels *right;
    Span panels; /* at most MAX_PANELS */
    Target sums; /* whole panels wide */
    bool accumulate;
    const uint8_t *upcoming; /* the first weights of the next product, or NULL */
    size_t skipped;          /* panels of `right` between one of these and the next */
} Matmul;

void matmul(const Kernels *kernels, const Matmul *matmul);

/* Where a panel starts, or NULL if there is no such panel. */
const uint8_t *panel_start(const Panels *panels, size_t panel);

/* One of `parts` nearly equal pieces. It keeps to pairs where it can, as some tiles take two. */
Span share_of_panels(size_t panels, size_t parts, size_t part);

/* Cuts panels into the fewest groups for a product, evenly. Its count is 0 after the last. */
Span panel_group(Span panels, size_t group);

#endif
