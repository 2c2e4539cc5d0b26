/* The products of each tier. Only the files named for an extension are compiled with it. */
#ifndef SINEW_KERNELS_NEON_PRODUCTS_H
#define SINEW_KERNELS_NEON_PRODUCTS_H

#include "kernels/kernels.h"

void neon_product_f32(const Product *product);

void neon_product_i16(const Product *product);
void neon_dot_product_i16(const Product *product);
void neon_i8mm_product_i16(const Product *product);

void neon_product_i8(const ByteProduct *product);
void neon_dot_product_i8(const ByteProduct *product);
void neon_i8mm_product_i8(const ByteProduct *product);

void neon_product_ternary(const TernaryProduct *product);
void neon_dot_product_ternary(const TernaryProduct *product);

#endif
