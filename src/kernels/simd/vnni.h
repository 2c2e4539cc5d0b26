/* The products for processors that multiply and add integers in one instruction. */
#ifndef SINEW_KERNELS_SIMD_VNNI_H
#define SINEW_KERNELS_SIMD_VNNI_H

#include "kernels/simd/byte_row.h"
#include "kernels/simd/byte_tiles.h"
#include "kernels/simd/ternary.h"

static void product_i16_vnni(const Product *product)
{
    multiply(product, lanes_add_pair_products_at_once, true);
}

INLINE void multiply_row_at_once(ElementType type, const void *product)
{
    multiply_row(coding_of(type), DOT_AT_ONCE, product);
}

static void multiply_tiles_at_once(ByteTiles *tiles, Dot dot)
{
    (void)dot;
    multiply_byte_tiles(tiles, DOT_AT_ONCE);
}

static void product_i8_vnni(const ByteProduct *product)
{
    if (product->rows == 1)
        specialise(product->type, multiply_row_at_once, product);
    else
        multiply_rows(product, DOT_AT_ONCE, multiply_tiles_at_once);
}

static void ternary_tiles_at_once(const TernaryBlock *block)
{
    multiply_ternary_tiles(block, true);
}

static void product_ternary_vnni(const TernaryProduct *product)
{
    multiply_ternary(product, ternary_tiles_at_once);
}

static void add_vnni_kernels(Kernels *kernels)
{
    kernels->product_i16 = product_i16_vnni;
    kernels->product_i8 = product_i8_vnni;
    kernels->product_ternary = product_ternary_vnni;
}

#endif
