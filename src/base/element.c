#include "base/element.h"

#include "base/sizes.h"

static const struct {
    size_t elements, bytes;
} PIECES[ELEMENT_TYPES] = {
    [ELEMENT_F32] = {1, 4},      [ELEMENT_F16] = {1, 2},      [ELEMENT_BF16] = {1, 2},
    [ELEMENT_F64] = {1, 8},      [ELEMENT_U8] = {1, 1},       [ELEMENT_I32] = {1, 4},
    [ELEMENT_I64] = {1, 8},      [ELEMENT_OTHER] = {1, 0},    [ELEMENT_Q4_0] = {32, 18},
    [ELEMENT_Q4_1] = {32, 20},   [ELEMENT_Q5_0] = {32, 22},   [ELEMENT_Q5_1] = {32, 24},
    [ELEMENT_Q8_0] = {32, 34},   [ELEMENT_Q4_K] = {256, 144}, [ELEMENT_Q5_K] = {256, 176},
    [ELEMENT_Q6_K] = {256, 210}, [ELEMENT_IQ4_NL] = {32, 18}, [ELEMENT_TERNARY] = {4, 1}};

bool element_is_real(ElementType type)
{
    return type <= ELEMENT_F64 || type == ELEMENT_TERNARY || element_is_quantised(type);
}

size_t element_piece(ElementType type)
{
    return PIECES[type].elements;
}

size_t element_bytes(ElementType type, size_t count)
{
    size_t elements = PIECES[type].elements;
    return size_product(elements <= 1 ? count : count / elements, PIECES[type].bytes);
}
