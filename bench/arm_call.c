/* Makes one call of one kernel, between two marks, for bench/arm.py to trace. The operands are
 * zeros, as no kernel branches on its numbers. Usage: arm_call KERNEL ROWS DEPTH */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "kernels/records.h"

enum {
    MOST_ROWS = 96,
    COLUMNS = MAX_PANELS * PANEL
};

static float left[MOST_ROWS * BLOCK], right[BLOCK * COLUMNS], sums[MOST_ROWS * COLUMNS];
static float scales[2][MOST_ROWS];
static int16_t codes[MOST_ROWS * BLOCK];
static ByteBlock blocks[MOST_ROWS];

__attribute__((noinline)) static void mark(void)
{
    __asm__ volatile("" ::: "memory");
}

static Product product(size_t rows, size_t words)
{
    return (Product){.rows = rows,
                     .panels = MAX_PANELS,
                     .words = words,
                     .left = (const uint8_t *)left,
                     .right = (const uint8_t *)right,
                     .left_stride = words * WORD,
                     .panel_stride = words * LINE,
                     .left_scales = scales[0],
                     .right_scales = scales[1],
                     .sums = {sums, COLUMNS},
                     .accumulate = true};
}

static ElementType type_named(const char *name)
{
    static const char *const names[] = {"Q4_0", "Q4_K", "Q6_K"};
    static const ElementType types[] = {ELEMENT_Q4_0, ELEMENT_Q4_K, ELEMENT_Q6_K};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return types[i];
    return ELEMENT_Q8_0;
}

static ByteProduct byte_product(ElementType type, size_t rows, size_t groups)
{
    return (ByteProduct){.type = type,
                         .rows = rows,
                         .panels = MAX_PANELS,
                         .groups = groups,
                         .left = blocks,
                         .right = (const uint8_t *)right,
                         .panel_stride = panel_record_bytes(coding_of(type), groups),
                         .sums = {sums, COLUMNS},
                         .accumulate = true};
}

int main(int argc, char **argv)
{
    Kernels kernels;
    if (argc != 4 || !kernels_select(&kernels, SINEW_ISA_BEST, &(Error){0}))
        return EXIT_FAILURE;
    const char *name = argv[1];
    size_t rows = smaller(MOST_ROWS, strtoul(argv[2], NULL, 10));
    size_t depth = smaller(BLOCK, strtoul(argv[3], NULL, 10));
    Product floats = product(rows, depth);
    Product integers = product(rows, depth / 2);
    ByteProduct bytes = byte_product(type_named(name), rows, depth / GROUP);

    mark();
    if (name[0] == 'f')
        kernels.product_f32(&floats);
    else if (name[0] == 'i')
        kernels.product_i16(&integers);
    else if (name[0] == 'Q')
        kernels.product_i8(&bytes);
    else if (name[0] == 'q')
        kernels.quantise(
            &(Quantisation){rows, depth, {left, depth}, codes, depth, scales[0], 1, 0});
    else
        kernels.softmax(
            &(Softmax){rows, depth, COLUMNS, {left, depth}, {sums, COLUMNS}, scales[0], scales[1]});
    mark();
    return EXIT_SUCCESS;
}
