#include "base/ternary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/blocks.h"
#include "base/memory.h"

enum {
    PART = 512, /* columns that are read at a time */
    CHAINS = 16,
    ONES = 0x55555555
};

static unsigned code_shift(size_t column)
{
    return (unsigned)(column % 4 * 8 + column % TERNARY_RUN / 4 * 2);
}

/* Sixteen rows go along in steps of two runs. Each has both runs of eight rows, then of the rest.
 */
static uint32_t tile_word(const Matrix *matrix, size_t row, size_t run)
{
    size_t place = row / TERNARY_TILE_ROWS * matrix->row_step + run / 2 * 32 + row / 8 % 2 * 16 +
                   run % 2 * 8 + row % 8;
    uint32_t word;
    memcpy(&word, (const uint8_t *)matrix->data + place * sizeof word, sizeof word);
    return word;
}

void read_ternary_tiles(const Matrix *matrix, size_t row, Span columns, float *values)
{
    for (size_t i = 0, column = columns.first; i < columns.count; i++, column++) {
        uint32_t word = tile_word(matrix, row, column / TERNARY_RUN);
        values[i] = (float)(word >> code_shift(column) & 3) - 2;
    }
}

typedef struct {
    const Matrix *weight;
    double *sums; /* for each row */
} Summing;

static void sum_sizes(const void *context, size_t row, size_t worker)
{
    (void)worker;
    const Summing *summing = context;
    double chains[CHAINS] = {0};
    for (size_t first = 0; first < summing->weight->columns; first += PART) {
        float values[PART + CHAINS];
        size_t count = smaller(PART, summing->weight->columns - first);
        matrix_read_part(summing->weight, row, (Span){first, count}, values);
        memset(values + count, 0, CHAINS * sizeof(float));

        for (size_t i = 0; i < count; i += CHAINS)
            for (size_t chain = 0; chain < CHAINS; chain++)
                chains[chain] += fabsf(values[i + chain]);
    }

    for (size_t chain = 0; chain < CHAINS; chain++)
        summing->sums[row] += chains[chain];
}

float ternary_step(const Matrix *weight, float given, Pool *pool, Error *error)
{
    if (given != 0)
        return given;

    Summing summing = {weight, allocate(weight->rows, sizeof(double), error)};
    if (!summing.sums)
        return 0;
    pool_run(pool, weight->rows, sum_sizes, &summing);

    double total = 0;
    for (size_t row = 0; row < weight->rows; row++)
        total += summing.sums[row];
    free(summing.sums);

    float mean = (float)(total / (double)weight->rows / (double)weight->columns);
    return mean < TERNARY_FLOOR ? TERNARY_FLOOR : mean;
}

static void read_run(const Matrix *weight, size_t row, Span columns, float *values)
{
    if (!element_is_quantised(weight->type)) {
        matrix_read_part(weight, row, columns, values);
        return;
    }

    CodedGroup group;
    float whole[GROUP];
    matrix_read_group(weight, row, columns.first / GROUP, &group);
    coded_group_values(weight->type, &group, whole);
    memcpy(values, whole + columns.first % GROUP, columns.count * sizeof(float));
}

uint32_t ternary_word(const Matrix *weight, float step, size_t row, size_t run)
{
    size_t count = smaller(TERNARY_RUN, weight->columns - run * TERNARY_RUN);
    bool are_levels = weight->type == ELEMENT_TERNARY;
    if (are_levels && count == TERNARY_RUN) {
        /* A code of 0 means nothing, and must not borrow from its neighbour. */
        uint32_t word = tile_word(weight, row, run);
        return word - ((word | word >> 1) & ONES);
    }

    float values[TERNARY_RUN] = {0};
    read_run(weight, row, (Span){run * TERNARY_RUN, count}, values);
    if (!isfinite(largest_magnitude(values, TERNARY_RUN)))
        return TERNARY_NOT_FINITE;

    /* A half rounds to the even level, which is 0. */
    float gain = are_levels ? 1 : 1 / step;
    uint8_t codes[TERNARY_RUN];
    for (size_t i = 0; i < TERNARY_RUN; i++)
        codes[i] = (uint8_t)((values[i] * gain > 0.5f) + (values[i] * gain >= -0.5f));

    uint32_t fours[4];
    memcpy(fours, codes, sizeof fours);
    return fours[0] | fours[1] << 2 | fours[2] << 4 | fours[3] << 6;
}
