/* The i16 product by Winograd's inner-product identity:
 *
 *     a b + c d = (a + d)(c + b) - a c - b d
 *
 * The last two terms belong to one row and to one column, so they are found once. That trades half
 * of the multiplications for additions, which AMD's cores have twice the units for. No code passes
 * 16,383, so the brackets fit 16 bits, and sums that wrap around still end up exact. */
#ifndef SINEW_KERNELS_AVX2_WORD_TILES_H
#define SINEW_KERNELS_AVX2_WORD_TILES_H

#include "kernels/avx2/integers.h"
#include "kernels/simd/product.h"

enum {
    /* A line of a row, in which word i is paired with word i + PAIR_GAP. */
    RUN_WORDS = LINE / WORD,
    PAIR_GAP = RUN_WORDS / 2,

    /* The count of instructions is the limit, and is least for two rows by two panels: 8 registers
     * of sums, 4 broadcasts, 1 of weights and 2 brackets. */
    PAIR = 2,
    PAIR_VECTORS = 2 * PAIR,
    VECTOR_BYTES = LINE / 2,

    /* Below these, the terms cost more than the identity saves. */
    LEAST_PAIRED_ROWS = 16,
    LEAST_PAIRED_WORDS = 2 * RUN_WORDS
};

/* Two panels, on their way down the rows. */
typedef struct {
    __m256i column_terms[PAIR_VECTORS];
    size_t run_bytes, rest; /* of a row: its whole runs, and the words after them */
    size_t left_stride, panel_stride, sum_stride;
    const uint8_t *right;
    const float *right_scales;
} Pass;

typedef struct {
    __m256i at[PAIR][PAIR_VECTORS];
} PairedSums;

INLINE __m256i load_words(const uint8_t *words)
{
    return _mm256_loadu_si256((const __m256i *)words);
}

INLINE __m256i add_products(__m256i sums, __m256i a, __m256i b)
{
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}

/* Those of two rows, negated. */
INLINE void find_row_terms(const uint8_t *left, size_t stride, size_t runs, int32_t *terms)
{
    __m256i sums[PAIR] = {0};
    UNROLL_PARTLY
    for (size_t run = 0; run < runs; run++) {
        UNROLL
        for (size_t row = 0; row < PAIR; row++) {
            const uint8_t *line = left + row * stride + run * LINE;
            sums[row] = add_products(sums[row], load_words(line), load_words(line + VECTOR_BYTES));
        }
    }

    __m256i eight = _mm256_add_epi32(_mm256_unpacklo_epi32(sums[0], sums[1]),
                                     _mm256_unpackhi_epi32(sums[0], sums[1]));
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    _mm_storel_epi64((__m128i *)terms, _mm_sub_epi32(_mm_setzero_si128(), two));
}

INLINE const uint8_t *vector_of(const Pass *pass, const uint8_t *right, size_t vector)
{
    return right + vector / 2 * pass->panel_stride + vector % 2 * VECTOR_BYTES;
}

INLINE void find_column_terms(Pass *pass)
{
    __m256i sums[PAIR_VECTORS] = {0};
    const uint8_t *right = pass->right;
    for (size_t run = 0; run < pass->run_bytes / LINE; run++, right += PAIR_GAP * LINE) {
        for (const uint8_t *end = right + PAIR_GAP * LINE; right != end; right += LINE) {
            UNROLL
            for (size_t i = 0; i < PAIR_VECTORS; i++) {
                const uint8_t *b = vector_of(pass, right, i);
                sums[i] = (__m256i)add_half_of_products((__m256)sums[i], (__m256)load_words(b),
                                                        (__m256)load_words(b + PAIR_GAP * LINE));
            }
        }
    }

    UNROLL
    for (size_t i = 0; i < PAIR_VECTORS; i++)
        pass->column_terms[i] = sums[i];
}

/* Eight columns of both rows, whose a and c are in ymm8 to ymm11. */
#define BRACKETS(weights, upper_sum, lower_sum)                                                    \
    "vmovdqu 64*\\word+" weights ", %%ymm12\n"                                                     \
    "vpaddw 64*\\word+512+" weights ", %%ymm8, %%ymm14\n"                                          \
    "vpaddw 64*\\word+512+" weights ", %%ymm10, %%ymm15\n"                                         \
    "vpaddw %%ymm12, %%ymm9, %%ymm13\n"                                                            \
    "vpaddw %%ymm12, %%ymm11, %%ymm12\n"                                                           \
    "vpmaddwd %%ymm13, %%ymm14, %%ymm14\n"                                                         \
    "vpmaddwd %%ymm12, %%ymm15, %%ymm15\n"                                                         \
    "vpaddd %%ymm14, " upper_sum ", " upper_sum "\n"                                               \
    "vpaddd %%ymm15, " lower_sum ", " lower_sum "\n"

/* In assembly, because the copies and address arithmetic of compilers cost all that is gained. It
 * prefetches a line of each upcoming panel for each run. */
INLINE void add_brackets(const Pass *pass, const uint8_t *left, const uint8_t *upcoming,
                         PairedSums *sums)
{
    const uint8_t *right = pass->right;
    /* clang-format off */
    __asm__("lea (%[right], %[panel_stride]), %%rax\n"
            "lea (%[left], %[run_bytes]), %%rcx\n"
            "1:\n"
            "prefetcht1 (%[upcoming], %[left])\n"
            "prefetcht1 (%[next_upcoming], %[left])\n"
            "prefetcht0 (%[left], %[left_stride], 2)\n"
            "prefetcht0 (%[left], %[third_row])\n"
            ".irp word, 0, 1, 2, 3, 4, 5, 6, 7\n"
            "vbroadcastss 4*\\word(%[left]), %%ymm8\n"
            "vbroadcastss 4*\\word+32(%[left]), %%ymm9\n"
            "vbroadcastss 4*\\word(%[left], %[left_stride]), %%ymm10\n"
            "vbroadcastss 4*\\word+32(%[left], %[left_stride]), %%ymm11\n"
            BRACKETS("0(%[right])", "%0", "%4")
            BRACKETS("32(%[right])", "%1", "%5")
            BRACKETS("0(%%rax)", "%2", "%6")
            BRACKETS("32(%%rax)", "%3", "%7")
            ".endr\n"
            "add $1024, %[right]\n"
            "add $1024, %%rax\n"
            "add $64, %[left]\n"
            "cmp %%rcx, %[left]\n"
            "jne 1b"
            : "+x"(sums->at[0][0]), "+x"(sums->at[0][1]), "+x"(sums->at[0][2]),
              "+x"(sums->at[0][3]), "+x"(sums->at[1][0]), "+x"(sums->at[1][1]),
              "+x"(sums->at[1][2]), "+x"(sums->at[1][3]), [left] "+&r"(left), [right] "+&r"(right)
            : [left_stride] "r"(pass->left_stride), [panel_stride] "r"(pass->panel_stride),
              [run_bytes] "r"(pass->run_bytes), [third_row] "r"(3 * pass->left_stride),
              [upcoming] "r"((uintptr_t)upcoming - (uintptr_t)left),
              [next_upcoming] "r"((uintptr_t)upcoming - (uintptr_t)left + pass->panel_stride)
            : "rax", "rcx", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
              "cc", "memory");
    /* clang-format on */
}

INLINE void add_rest(const Pass *pass, const uint8_t *left, PairedSums *sums)
{
    const uint8_t *right = pass->right + pass->run_bytes * PANEL;
    left += pass->run_bytes;
    for (size_t word = 0; word < pass->rest; word++, left += WORD, right += LINE) {
        UNROLL
        for (size_t i = 0; i < PAIR * PAIR_VECTORS; i++) {
            __m256i *sum = &sums->at[i % PAIR][i / PAIR];
            *sum = (__m256i)add_half_of_products(
                (__m256)*sum, splat_word(left + i % PAIR * pass->left_stride).low,
                (__m256)load_words(vector_of(pass, right, i / PAIR)));
        }
    }
}

INLINE void store_paired_tile(const Pass *pass, const PairedSums *sums, const float *left_scales,
                              float *target, bool accumulate)
{
    const float *right_scales = pass->right_scales;
    size_t stride = pass->sum_stride;
    UNROLL
    for (size_t row = 0; row < PAIR; row++, target += stride) {
        Lanes left_scale = lanes_splat(left_scales[row]);
        UNROLL
        for (size_t panel = 0; panel < PAIR; panel++)
            store_scaled(target + panel * PANEL,
                         lanes_of(sums->at[row][2 * panel], sums->at[row][2 * panel + 1]),
                         lanes_multiply(left_scale, lanes_load(right_scales + panel * PANEL)),
                         accumulate);
    }
}

/* It finds the rows' terms on its way, unless they are known. It leaves an odd row. */
INLINE void multiply_row_pairs(const Product *product, const Pass *pass, size_t panel,
                               RowTerms *terms, bool is_whole, bool accumulate)
{
    const bool finds_terms = !terms->are_known;
    int32_t *row_terms = terms->of;
    terms->are_known = true;

    const size_t run_bytes = is_whole ? BLOCK * sizeof(int16_t) : pass->run_bytes;
    const uint8_t *upcoming =
        product->upcoming ? product->upcoming + panel * pass->panel_stride : pass->right;
    const uint8_t *last = upcoming + product->words * LINE - run_bytes;
    const uint8_t *left = product->left;
    const float *left_scales = product->left_scales;
    float *target = product->sums.values + panel * PANEL;

    for (int32_t *end = row_terms + product->rows / PAIR * PAIR; row_terms != end;) {
        if (finds_terms)
            find_row_terms(left, pass->left_stride, run_bytes / LINE, row_terms);

        PairedSums sums;
        UNROLL
        for (size_t row = 0; row < PAIR; row++) {
            __builtin_prefetch(target + row * pass->sum_stride);
            __builtin_prefetch(target + row * pass->sum_stride + PANEL);
            __m256i own = _mm256_set1_epi32(row_terms[row]);
            UNROLL
            for (size_t vector = 0; vector < PAIR_VECTORS; vector++)
                sums.at[row][vector] = _mm256_sub_epi32(own, pass->column_terms[vector]);
        }

        if (!is_whole)
            add_rest(pass, left, &sums);
        add_brackets(pass, left, upcoming, &sums);
        store_paired_tile(pass, &sums, left_scales, target, accumulate);

        upcoming += upcoming < last ? run_bytes : 0;
        left += PAIR * pass->left_stride;
        left_scales += PAIR;
        row_terms += PAIR;
        target += PAIR * pass->sum_stride;
    }
}

/* Inlined, it would have the pass copied to the stack and back. */
static __attribute__((noinline)) void multiply_pair(const Product *product, const Pass *pass,
                                                    size_t panel, RowTerms *terms)
{
    if (product->words == BLOCK / 2 && product->accumulate)
        multiply_row_pairs(product, pass, panel, terms, true, true);
    else
        multiply_row_pairs(product, pass, panel, terms, false, product->accumulate);
}

static void paired_product_i16(const Product *product)
{
    if (product->rows < LEAST_PAIRED_ROWS || product->rows > MOST_TERMS ||
        product->words < LEAST_PAIRED_WORDS) {
        simd_product_i16(product);
        return;
    }

    RowTerms own;
    own.are_known = false;
    RowTerms *terms = product->left_terms ? product->left_terms : &own;
    Pass pass = {.run_bytes = product->words / RUN_WORDS * LINE,
                 .rest = product->words % RUN_WORDS,
                 .left_stride = product->left_stride,
                 .panel_stride = product->panel_stride,
                 .sum_stride = product->sums.stride};
    size_t panel = 0;
    for (; panel + PAIR <= product->panels; panel += PAIR) {
        pass.right = product->right + panel * product->panel_stride;
        pass.right_scales = product->right_scales + panel * PANEL;
        find_column_terms(&pass);
        multiply_pair(product, &pass, panel, terms);
        for (size_t i = 0; product->rows % PAIR != 0 && i < PAIR; i++)
            multiply_tile(product, (TilePlace){product->rows - 1, panel + i, pass.right}, 1, 1,
                          lanes_add_pair_products, true);
    }
    if (panel < product->panels)
        multiply_panels(product, panel, 1, lanes_add_pair_products, true);
}

#endif
