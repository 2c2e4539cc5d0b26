/* Products with ternary weights. */
#include "kernels/ternary.h"

#include "kernels/portable/portable.h"

RoundedRow portable_round_row(const float *values, size_t count, int8_t *codes, size_t stride)
{
    float peak = largest_magnitude(values, count);
    float gain = rounding_gain(peak);
    RoundedRow row = {isfinite(peak) ? 1 / gain : NAN, 0};
    for (size_t i = 0; i < round_up(count, LANES); i++) {
        int8_t code = (int8_t)(i < count && isfinite(peak) ? lrintf(values[i] * gain) : 0);
        codes[code_place(i, stride)] = code;
        row.sum += (float)code;
    }
    return row;
}

/* One block of one column, as its levels plus 1. */
static void read_codes(const uint8_t *words, size_t runs, int16_t codes[BLOCK])
{
    for (size_t i = 0; i < runs * TERNARY_RUN; i++)
        codes[i] =
            (int16_t)(words[i / TERNARY_RUN * LINE + i % WORD] >> i % TERNARY_RUN / WORD * 2 & 3);
}

static void add_column(const TernaryProduct *p, size_t block, size_t column)
{
    size_t runs = smaller(BLOCK_RUNS, p->runs - block * BLOCK_RUNS);
    const uint8_t *lines = p->right + column / PANEL * p->panel_stride + block * BLOCK_RUNS * LINE;
    int16_t codes[BLOCK];
    read_codes(lines + column % PANEL * WORD, runs, codes);

    for (size_t row = 0; row < p->rows; row++) {
        const int8_t *inputs = p->left + block * p->left_stride + row * BLOCK;
        int32_t sum = 0;
        for (size_t i = 0; i < runs * TERNARY_RUN; i++)
            sum += inputs[i] * codes[i];

        float *total = p->sums.values + row * p->sums.stride + column;
        *total = (block > 0 ? *total : 0) + (float)sum;
    }
}

void portable_product_ternary(const TernaryProduct *product)
{
    for (size_t column = 0; column < product->panels * PANEL; column++) {
        for (size_t block = 0; block * BLOCK_RUNS < product->runs; block++)
            add_column(product, block, column);

        for (size_t row = 0; row < product->rows; row++) {
            RoundedRow left = product->left_rows[row];
            float *total = product->sums.values + row * product->sums.stride + column;
            *total = (*total - left.sum) * (left.step * product->step);
        }
    }
}
