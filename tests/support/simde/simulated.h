/* The x86 kernels that this processor may lack, compiled for AVX2 through SIMDe. All is the shipped
 * source but the few lines of assembly, for which SIMDe's intrinsics stand in. */
#ifndef SINEW_TESTS_SIMDE_SIMULATED_H
#define SINEW_TESTS_SIMDE_SIMULATED_H

#include "kernels/kernels.h"

void simulated_add_avx2(Kernels *kernels, bool has_vnni);
void simulated_add_avx512(Kernels *kernels, bool has_vnni);

#endif
