/* The vector kernels, written once over Lanes. An instruction set's file includes its own lanes.h
 * and then this, and so gets a private copy compiled with its flags. */
#ifndef SINEW_KERNELS_SIMD_TABLE_H
#define SINEW_KERNELS_SIMD_TABLE_H

#include "kernels/simd/affine.h"
#include "kernels/simd/byte_row.h"
#include "kernels/simd/byte_tiles.h"
#include "kernels/simd/fit.h"
#include "kernels/simd/mix.h"
#include "kernels/simd/product.h"
#include "kernels/simd/quantise.h"
#include "kernels/simd/recurrence.h"
#include "kernels/simd/rotate.h"
#include "kernels/simd/rows.h"
#include "kernels/simd/ternary.h"
#include "kernels/simd/winograd.h"

static void simd_product_i8(const ByteProduct *product)
{
    if (product->rows == 1)
        specialise(product->type, multiply_row_typed, product);
    else
        multiply_rows(product, dot_for(coding_of(product->type), false), multiply_tiles_in_steps);
}

static void add_simd_kernels(Kernels *kernels)
{
    kernels->product_f32 = simd_product_f32;
    kernels->product_i16 = simd_product_i16;
    kernels->quantise = simd_quantise;
    kernels->product_i8 = simd_product_i8;
    kernels->quantise_bytes = simd_quantise_bytes;
    kernels->mix = simd_mix;
    kernels->fit_lines = simd_fit_lines;
    kernels->expand = simd_expand;
    kernels->quantise_lines = simd_quantise_lines;
    kernels->round_row = simd_round_row;
    kernels->product_ternary = simd_product_ternary;
    kernels->map = simd_map;
    kernels->affine = simd_affine;
    kernels->norm = simd_norm;
    kernels->rotate = simd_rotate;
    kernels->moments = simd_moments;
    kernels->softmax = simd_softmax;
    kernels->depthwise = simd_depthwise;
    kernels->recur = simd_recur;
    kernels->decay = simd_decay;
    kernels->winograd_input = simd_winograd_input;
    kernels->winograd_output = simd_winograd_output;
}

#endif
