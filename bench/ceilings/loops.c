/* The register-only loops. They are assembly, as a compiler would move their work out of the loop.
 * Each keeps enough sums apart to hide the latency of its instructions. */
#include "ceilings.h"

#include <string.h>

#if defined(__x86_64__) || defined(__aarch64__)
/* Zeros would take less power than real operands, and so let the clock run faster. */
static const float VALUES[16] = {0.317F, -0.823F, 0.541F, -0.199F, 0.977F, -0.431F,
                                 0.659F, -0.283F, 0.113F, -0.761F, 0.389F, -0.907F,
                                 0.227F, -0.613F, 0.853F, -0.479F};
#endif

#if defined(__x86_64__)

enum {
    SUMS = 12
};

/* `vector` is ymm or zmm. Sums go in twos, registers N and 1N. 6 and 7 hold the operands. */
/* clang-format off */
#define EACH_TWO(instructions) ".irp sum,0,1,2,3,4,5\n" instructions ".endr\n"

#define RUN(passes, vector, instructions)                                                          \
    __asm__ volatile("vmovups %1, %%" vector "6\n"                                                 \
                     "vpermilps $0x1b, %1, %%" vector "7\n"                                        \
                     EACH_TWO("vmovups %1, %%" vector "\\sum\nvmovups %1, %%" vector "1\\sum\n")   \
                     ".p2align 6\n"                                                                \
                     "1:\n" EACH_TWO(instructions) "dec %0\njnz 1b\n"                              \
                     "vzeroupper"                                                                  \
                     : "+r"(passes)                                                                \
                     : "m"(VALUES)                                                                 \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",       \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

#define STEP(name, vector, a, b, result)                                                           \
    name " %%" vector a ", %%" vector b ", %%" vector result "\n"

#define AT_ONCE(name, vector)                                                                      \
    STEP(name, vector, "6", "7", "\\sum") STEP(name, vector, "6", "7", "1\\sum")

#define IN_TWO(multiply, add, vector)                                                              \
    STEP(multiply, vector, "6", "7", "8") STEP(multiply, vector, "6", "7", "9")                    \
    STEP(add, vector, "8", "\\sum", "\\sum") STEP(add, vector, "9", "1\\sum", "1\\sum")
/* clang-format on */

static void floats_256(size_t passes)
{
    RUN(passes, "ymm", AT_ONCE("vfmadd231ps", "ymm"));
}

static void pairs_256(size_t passes)
{
    RUN(passes, "ymm", IN_TWO("vpmaddwd", "vpaddd", "ymm"));
}

static void bytes_256(size_t passes)
{
    RUN(passes, "ymm", IN_TWO("vpmaddubsw", "vpaddw", "ymm"));
}

static void pairs_at_once_256(size_t passes)
{
    RUN(passes, "ymm", AT_ONCE("%{vex%} vpdpwssd", "ymm"));
}

static void bytes_at_once_256(size_t passes)
{
    RUN(passes, "ymm", AT_ONCE("%{vex%} vpdpbusd", "ymm"));
}

static void floats_512(size_t passes)
{
    RUN(passes, "zmm", AT_ONCE("vfmadd231ps", "zmm"));
}

static void pairs_512(size_t passes)
{
    RUN(passes, "zmm", IN_TWO("vpmaddwd", "vpaddd", "zmm"));
}

static void bytes_512(size_t passes)
{
    RUN(passes, "zmm", IN_TWO("vpmaddubsw", "vpaddw", "zmm"));
}

static void pairs_at_once_512(size_t passes)
{
    RUN(passes, "zmm", AT_ONCE("vpdpwssd", "zmm"));
}

static void bytes_at_once_512(size_t passes)
{
    RUN(passes, "zmm", AT_ONCE("vpdpbusd", "zmm"));
}

size_t list_loops(const Kernels *kernels, Loop loops[MAX_LOOPS])
{
    size_t count = 0;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return count;

    loops[count++] = (Loop){"vfmadd ymm", OPERANDS_F32, SUMS * 16, floats_256};
    loops[count++] = (Loop){"vpmaddwd, vpaddd ymm", OPERANDS_I16, SUMS * 32, pairs_256};
    loops[count++] = (Loop){"vpmaddubsw, vpaddw ymm", OPERANDS_I8, SUMS * 64, bytes_256};
    if (has_avx_vnni()) {
        loops[count++] = (Loop){"vpdpwssd ymm", OPERANDS_I16, SUMS * 32, pairs_at_once_256};
        loops[count++] = (Loop){"vpdpbusd ymm", OPERANDS_I8, SUMS * 64, bytes_at_once_256};
    }
    if (!strstr(kernels->isa, "avx512"))
        return count;

    loops[count++] = (Loop){"vfmadd zmm", OPERANDS_F32, SUMS * 32, floats_512};
    loops[count++] = (Loop){"vpmaddwd, vpaddd zmm", OPERANDS_I16, SUMS * 64, pairs_512};
    loops[count++] = (Loop){"vpmaddubsw, vpaddw zmm", OPERANDS_I8, SUMS * 128, bytes_512};
    if (__builtin_cpu_supports("avx512vnni")) {
        loops[count++] = (Loop){"vpdpwssd zmm", OPERANDS_I16, SUMS * 64, pairs_at_once_512};
        loops[count++] = (Loop){"vpdpbusd zmm", OPERANDS_I8, SUMS * 128, bytes_at_once_512};
    }
    return count;
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

enum {
    SUMS = 24 /* a core may have four pipes */
};

/* clang-format off */
#define EACH_SUM(instruction)                                                                      \
    ".irp sum,0,1,2,3,4,5,6,7,8,9,10,11,16,17,18,19,20,21,22,23,24,25,26,27\n"                     \
    instruction "\n.endr\n"

#define RUN(passes, instructions)                                                                  \
    __asm__ volatile(".arch armv8.2-a+dotprod+i8mm\n"                                              \
                     "ldp q12, q13, %1\n"                                                          \
                     EACH_SUM("mov v\\sum\\().16b, v12.16b")                                       \
                     "1:\n" EACH_SUM(instructions) "subs %0, %0, 1\nb.ne 1b"                       \
                     : "+r"(passes)                                                                \
                     : "Q"(VALUES)                                                                 \
                     : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10",    \
                       "v11", "v12", "v13", "v16", "v17", "v18", "v19", "v20", "v21", "v22",       \
                       "v23", "v24", "v25", "v26", "v27")
/* clang-format on */

static void floats(size_t passes)
{
    RUN(passes, "fmla v\\sum\\().4s, v12.4s, v13.4s");
}

static void widened_halves(size_t passes)
{
    RUN(passes, "smlal v\\sum\\().4s, v12.4h, v13.4h");
}

static void widened_bytes(size_t passes)
{
    RUN(passes, "smlal v\\sum\\().8h, v12.8b, v13.8b");
}

static void byte_dots(size_t passes)
{
    RUN(passes, "sdot v\\sum\\().4s, v12.16b, v13.16b");
}

static void byte_matrices(size_t passes)
{
    RUN(passes, "smmla v\\sum\\().4s, v12.16b, v13.16b");
}

size_t list_loops(const Kernels *kernels, Loop loops[MAX_LOOPS])
{
    (void)kernels;
    size_t count = 0;
    loops[count++] = (Loop){"fmla", OPERANDS_F32, SUMS * 8, floats};
    loops[count++] = (Loop){"smlal", OPERANDS_I16, SUMS * 8, widened_halves};
    loops[count++] = (Loop){"smlal", OPERANDS_I8, SUMS * 16, widened_bytes};
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        loops[count++] = (Loop){"sdot", OPERANDS_I8, SUMS * 32, byte_dots};
    if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
        loops[count++] = (Loop){"smmla", OPERANDS_I8, SUMS * 64, byte_matrices};
    return count;
}

#else
size_t list_loops(const Kernels *kernels, Loop loops[MAX_LOOPS])
{
    (void)kernels;
    (void)loops;
    return 0;
}
#endif
