#include "kernels/avx512/integers.h"

#include "kernels/simd/table.h"
#include "kernels/simd/vnni.h"

void kernels_add_avx512(Kernels *kernels, bool has_vnni)
{
    add_simd_kernels(kernels);
    kernels->isa = "avx512";
    if (has_vnni)
        add_vnni_kernels(kernels);
}
