#include "kernels/avx2/integers.h"

#include "kernels/avx2/word_tiles.h"
#include "kernels/portable/portable.h"
#include "kernels/simd/table.h"
#include "kernels/simd/vnni.h"

enum {
    SQUARE = 8
};

/* Four columns of eight rows. Loading each half from its own row saves a level of shuffles. */
INLINE void transpose_strip(const uint8_t *source, size_t source_stride, uint8_t *target,
                            size_t target_stride)
{
    __m256 rows[4];
    UNROLL
    for (size_t i = 0; i < 4; i++)
        rows[i] = _mm256_loadu2_m128((const float *)(source + (i + 4) * source_stride),
                                     (const float *)(source + i * source_stride));

    __m256 pairs[] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3]),
                      _mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    UNROLL
    for (size_t i = 0; i < 4; i += 2) {
        _mm256_storeu_ps((float *)(target + i * target_stride),
                         _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0x44));
        _mm256_storeu_ps((float *)(target + (i + 1) * target_stride),
                         _mm256_shuffle_ps(pairs[i], pairs[i + 1], 0xee));
    }
}

static void transpose(size_t rows, size_t columns, const uint8_t *source, size_t source_stride,
                      uint8_t *target, size_t target_stride)
{
    size_t whole_rows = rows - rows % SQUARE;
    size_t whole_columns = columns - columns % 4;
    for (size_t row = 0; row < whole_rows; row += SQUARE)
        for (size_t column = 0; column < whole_columns; column += 4)
            transpose_strip(source + row * source_stride + column * WORD, source_stride,
                            target + column * target_stride + row * WORD, target_stride);

    if (whole_columns < columns)
        portable_transpose(whole_rows, columns - whole_columns, source + whole_columns * WORD,
                           source_stride, target + whole_columns * target_stride, target_stride);
    if (whole_rows < rows)
        portable_transpose(rows - whole_rows, columns, source + whole_rows * source_stride,
                           source_stride, target + whole_rows * WORD, target_stride);
}

void kernels_add_avx2(Kernels *kernels, bool has_vnni)
{
    add_simd_kernels(kernels);
    kernels->isa = "avx2";
    kernels->product_i16 = paired_product_i16;
    kernels->transpose = transpose;
    if (has_vnni)
        add_vnni_kernels(kernels);
}
