#include "kernels/kernels.h"
#include "kernels/portable/portable.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_f16c(void)
{
    unsigned words[4];
    return __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) && (words[2] & bit_F16C);
}

bool has_avx_vnni(void)
{
    const unsigned bit = 1U << 4;
    unsigned words[4];
    return __get_cpuid_count(7, 1, &words[0], &words[1], &words[2], &words[3]) && (words[0] & bit);
}
#endif

/* Adds what this processor has, up to `most`, and returns the last one added. */
static sinew_isa add_instruction_sets(Kernels *kernels, sinew_isa most)
{
#if defined(__x86_64__)
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c();
    if (most == SINEW_ISA_PORTABLE || !has_avx2)
        return SINEW_ISA_PORTABLE;
    kernels_add_avx2(kernels, has_avx_vnni());

    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    if (most == SINEW_ISA_AVX2 || !has_avx512)
        return SINEW_ISA_AVX2;
    kernels_add_avx512(kernels, __builtin_cpu_supports("avx512vnni"));
    return SINEW_ISA_AVX512;
#elif defined(__aarch64__)
    if (most == SINEW_ISA_PORTABLE)
        return SINEW_ISA_PORTABLE;
    kernels_add_neon(kernels, best_neon_tier());
    return SINEW_ISA_NEON;
#else
    (void)kernels;
    (void)most;
    return SINEW_ISA_PORTABLE;
#endif
}

bool kernels_select(Kernels *kernels, sinew_isa isa, Error *error)
{
    *kernels = (Kernels){
        .isa = "portable",
        .product_f32 = portable_product_f32,
        .product_i16 = portable_product_i16,
        .quantise = portable_quantise,
        .product_i8 = portable_product_i8,
        .quantise_bytes = portable_quantise_bytes,
        .mix = portable_mix,
        .fit_lines = portable_fit_lines,
        .expand = portable_expand,
        .quantise_lines = portable_quantise_lines,
        .round_row = portable_round_row,
        .product_ternary = portable_product_ternary,
        .map = portable_map,
        .affine = portable_affine,
        .norm = portable_norm,
        .moments = portable_moments,
        .rotate = portable_rotate,
        .softmax = portable_softmax,
        .depthwise = portable_depthwise,
        .recur = portable_recur,
        .decay = portable_decay,
        .transpose = portable_transpose,
        .winograd_input = portable_winograd_input,
        .winograd_output = portable_winograd_output,
    };

    sinew_isa chosen = add_instruction_sets(kernels, isa);
    if (isa != SINEW_ISA_BEST && chosen != isa)
        return fail(error, SINEW_UNSUPPORTED,
                    "this processor lacks the instruction set that was asked for; its best is %s",
                    kernels->isa);
    return true;
}
