/* The integer products with smmla, which multiplies eight bytes of two rows by two columns. A tile
 * keeps two Quads for each pair of rows: the first has the first two columns of each quad. */
#include "kernels/neon/carrier.h"
#include "kernels/neon/levels.h"
#include "kernels/neon/products.h"
#include "kernels/neon/split.h"

enum {
    WIDE = 2 /* quads in an i8 tile */
};

INLINE float32x4_t add_square(float32x4_t sums, float32x4_t inputs, float32x4_t weights)
{
    __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(inputs), "w"(weights));
    return sums;
}

/* Turns two registers of squares into two of rows, or back. */
INLINE void trade_halves(float32x4_t *x, float32x4_t *y)
{
    float32x4_t first = first_halves(*x, *y);
    *y = second_halves(*x, *y);
    *x = first;
}

INLINE void multiply_paired_steps(Quads *sums, size_t pairs, Operands from, size_t steps)
{
    do {
        __builtin_prefetch(from.upcoming, 0, 2);
        UNROLL
        for (size_t line = 0; line < QUAD; line++) {
            UNROLL
            for (size_t i = 0; i < QUADS * pairs; i++) {
                size_t quad = i / pairs;
                size_t row = i % pairs * 2;
                float32x4_t *sum = &sums[row + line % 2].at[quad];
                *sum = add_square(*sum, quad_load(from.left + (row + line / 2) * from.left_stride),
                                  quad_load(from.right + line * LINE + quad * QUAD_BYTES));
            }
        }
        from.left += QUAD_BYTES;
        from.right += STEP_BYTES;
        from.upcoming += LINE;
    } while (--steps);
}

INLINE void multiply_split_tiles(const Product *product, const Split *split, Span rows)
{
    const size_t pairs = (rows.count + 1) / 2;
    for (size_t panel = 0; panel < product->panels; panel++) {
        Quads sums[TILE_ROWS];
        clear_tile(sums, 2 * pairs);
        UNROLL
        for (size_t pass = 0; pass < PASSES; pass++) {
            multiply_paired_steps(
                sums, pairs, pass_operands(product, split, rows.first / TILE_ROWS, panel, pass),
                split->steps);
            end_pass(sums, 2 * pairs, pass);
        }

        UNROLL
        for (size_t i = 0; i < pairs * QUADS; i++)
            trade_halves(&sums[i / QUADS * 2].at[i % QUADS],
                         &sums[i / QUADS * 2 + 1].at[i % QUADS]);
        store_scaled_tile(product, rows, panel, sums);
    }
}

static void split_tiles(const Product *product, const Split *split, Span rows)
{
    if (rows.count == TILE_ROWS)
        multiply_split_tiles(product, split, (Span){rows.first, TILE_ROWS});
    else if (rows.count == 4)
        multiply_split_tiles(product, split, (Span){rows.first, 4});
    else if (rows.count == 2)
        multiply_split_tiles(product, split, (Span){rows.first, 2});
    else
        multiply_split_tiles(product, split, (Span){rows.first, 1});
}

void neon_i8mm_product_i16(const Product *product)
{
    neon_multiply_split(product, true, split_tiles);
}

/* Two rows of a ByteBlock: eight codes of each in a register, and each one's scale twice. */
typedef struct {
    float32x4_t codes[BLOCK / 8], scales[BLOCK_GROUPS];
} RowPair;

INLINE void pair_rows(const ByteBlock *upper, const ByteBlock *lower, size_t groups, RowPair *pair)
{
    for (size_t group = 0; group < groups; group++) {
        UNROLL
        for (size_t half = 2 * group; half < 2 * group + 2; half++) {
            float32x4_t x = quad_load(upper->codes + half * HALF_GROUP);
            float32x4_t y = quad_load(lower->codes + half * HALF_GROUP);
            pair->codes[2 * half] = first_halves(x, y);
            pair->codes[2 * half + 1] = second_halves(x, y);
        }
        pair->scales[group] =
            vcombine_f32(vdup_n_f32(upper->scales[group]), vdup_n_f32(lower->scales[group]));
    }
}

/* Square i is of pair i / 4, quad i / 2 % 2, and that quad's half i % 2. */
INLINE void add_paired_run(const RowPair *left, size_t squares, const Unpacked *unpacked,
                           size_t quad, size_t run, size_t run_length, float32x4_t *totals)
{
    const size_t eights = run_length / 8;
    float32x4_t sums[TALL * WIDE];
    UNROLL
    for (size_t i = 0; i < squares; i++)
        sums[i] = load_carrier();

    UNROLL
    for (size_t eight = 0; eight < eights; eight++) {
        const Quads *words = unpacked->words + 2 * (run * eights + eight);
        UNROLL
        for (size_t i = 0; i < squares; i++)
            sums[i] = add_square(sums[i], left[i / 4].codes[run * eights + eight],
                                 words[i % 2].at[quad + i / 2 % 2]);
    }

    UNROLL
    for (size_t i = 0; i < squares; i++)
        totals[i] = vfmaq_f32(totals[i], carried_sum(sums[i], 0),
                              left[i / 4].scales[run / (GROUP / run_length)] *
                                  unpacked->scales[2 * run + i % 2].at[quad + i / 2 % 2]);
}

INLINE void multiply_byte_tiles(ByteTiles t, size_t pairs, size_t run_length)
{
    /* A lone row is paired with itself. */
    const size_t down = t.rows > 1;
    const size_t squares = pairs * 2 * WIDE;
    RowPair left[TALL / 2];
    for (size_t pair = 0; pair < pairs; pair++)
        pair_rows(t.left + 2 * pair, t.left + 2 * pair + down, t.groups, &left[pair]);

    for (size_t quad = 0; quad < t.panels * QUADS; quad += WIDE) {
        float *targets[TALL * WIDE];
        float32x4_t totals[TALL * WIDE];
        UNROLL
        for (size_t i = 0; i < squares; i++) {
            size_t row = i / 4 * 2 + i % 2 * down;
            targets[i] = t.sums.values + row * t.sums.stride + (quad + i / 2 % 2) * QUAD;
            totals[i] = t.accumulate ? vld1q_f32(targets[i]) : vdupq_n_f32(0);
            if (i % 2)
                trade_halves(&totals[i - 1], &totals[i]);
        }

        for (size_t run = 0; run < t.groups * (GROUP / run_length); run++)
            add_paired_run(left, squares, t.unpacked + quad / QUADS, quad % QUADS, run, run_length,
                           totals);

        UNROLL
        for (size_t i = 0; i < squares; i += 2) {
            vst1q_f32(targets[i], first_halves(totals[i], totals[i + 1]));
            vst1q_f32(targets[i + 1], second_halves(totals[i], totals[i + 1]));
        }
    }
}

INLINE void multiply_byte_rows(const ByteTiles *tiles, size_t run_length)
{
    if (tiles->rows == TALL)
        multiply_byte_tiles(*tiles, TALL / 2, run_length);
    else
        multiply_byte_tiles(*tiles, 1, run_length);
}

static void byte_tiles(const ByteTiles *tiles)
{
    if (tiles->coding.run == HALF_GROUP)
        multiply_byte_rows(tiles, HALF_GROUP);
    else
        multiply_byte_rows(tiles, GROUP);
}

void neon_i8mm_product_i8(const ByteProduct *product)
{
    if (product->rows == 1)
        neon_dot_product_i8(product);
    else
        neon_multiply_unpacked(product, true, byte_tiles);
}
