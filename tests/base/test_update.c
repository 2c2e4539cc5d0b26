/* Every view of a tensor with a low-rank update reads what the merged tensor would hold. */
#include "support/fixture_test.h"

#include <math.h>

#include "base/bits.h"
#include "base/tensor.h"

enum {
    ROWS = 7,
    COLUMNS = 1043, /* over two of the runs in which a row is updated */
    RANK = 3
};

static uint16_t stored[ROWS][COLUMNS];
static float left[ROWS][RANK], right[RANK][COLUMNS], factors[ROWS];

static float draw(uint32_t *seed)
{
    *seed = *seed * 1664525U + 1013904223U;
    return (float)(*seed >> 8) * 0x1p-23F - 1;
}

static void fill(void)
{
    uint32_t seed = 1;
    for (size_t row = 0; row < ROWS; row++) {
        factors[row] = draw(&seed);
        for (size_t column = 0; column < COLUMNS; column++)
            stored[row][column] = (uint16_t)(bits_from_float(draw(&seed)) >> 16);
    }

    for (size_t inner = 0; inner < RANK; inner++) {
        for (size_t row = 0; row < ROWS; row++)
            left[row][inner] = draw(&seed);
        for (size_t column = 0; column < COLUMNS; column++)
            right[inner][column] = draw(&seed) * (column % 173 ? 1.0F : 8.0F);
    }
}

static double merged(size_t row, size_t column, double scale)
{
    double sum = float_from_bits((uint32_t)stored[row][column] << 16);
    for (size_t inner = 0; inner < RANK; inner++)
        sum += scale * left[row][inner] * right[inner][column];
    return factors[row] * sum;
}

static void all_views_read_the_same_merged_values(void **state)
{
    (void)state;
    fill();
    Update update = {stored, matrix_dense(ELEMENT_F32, left, ROWS, RANK),
                     matrix_dense(ELEMENT_F32, right, RANK, COLUMNS), 0.3F, factors};
    Tensor tensor = {
        .type = ELEMENT_BF16, .shape = SHAPE(ROWS, COLUMNS), .data = stored, .update = &update};

    static float whole[ROWS][COLUMNS];
    tensor_read(&tensor, &whole[0][0]);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t column = 0; column < COLUMNS; column++)
            assert_true(fabs(whole[row][column] - merged(row, column, update.scale)) < 2e-6);

    float values[COLUMNS];
    Matrix slice = tensor_matrix(&tensor);
    slice.data = matrix_row(&slice, 2);
    matrix_read_part(&slice, 3, (Span){9, 700}, values);
    assert_memory_equal(values, &whole[5][9], 700 * sizeof(float));

    Matrix turned = matrix_transposed(slice);
    matrix_read_part(&turned, 600, (Span){1, 4}, values);
    for (size_t i = 0; i < 4; i++)
        assert_memory_equal(&values[i], &whole[3 + i][600], sizeof(float));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_views_read_the_same_merged_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
