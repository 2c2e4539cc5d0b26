/* Vector code relies on constant arguments and unrolled loops to keep its arrays in registers. */
#ifndef SINEW_KERNELS_SIMD_INLINE_H
#define SINEW_KERNELS_SIMD_INLINE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Under a sanitizer or SIMDe, forcing either only makes the compiler take minutes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(SIMDE_VERSION)
#define INLINE static inline
#define UNROLL
#define UNROLL_PARTLY
#elif defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#define UNROLL_PARTLY /* it does so unasked */
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_PARTLY _Pragma("GCC unroll 4")
#endif

#endif
