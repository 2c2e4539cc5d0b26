#include "support/spoiling.h"

#include "base/bits.h"

void store_float(ElementType type, void *data, size_t index, float value)
{
    /* Little-endian, so a narrow type takes the low bytes. */
    uint32_t bits = bits_from_float(value);
    if (type == ELEMENT_BF16)
        bits >>= 16;
    else if (type == ELEMENT_F16)
        bits = isinf(value) ? (bits >> 16 & 0x8000) | 0x7c00 : half_exactly(value);

    double wide = value;
    size_t size = element_bytes(type, 1);
    memcpy((uint8_t *)data + index * size, type == ELEMENT_F64 ? (void *)&wide : &bits, size);
}

Spoiling spoiling_of(Numbers numbers, size_t index, float value)
{
    ElementType type = element_is_quantised(numbers.type) ? ELEMENT_F16 : numbers.type;
    Spoiling spoiling = {.offset = element_bytes(numbers.type, index),
                         .size = element_bytes(type, 1)};

    /* Only this type has its scale last. */
    if (numbers.type == ELEMENT_Q6_K)
        spoiling.offset += element_bytes(ELEMENT_Q6_K, element_piece(ELEMENT_Q6_K)) - spoiling.size;
    store_float(type, spoiling.bytes, 0, value);
    return spoiling;
}

void swap_spoiling(Numbers numbers, Spoiling *spoiling)
{
    Spoiling given = *spoiling;
    uint8_t *place = (uint8_t *)numbers.data + given.offset;
    memcpy(spoiling->bytes, place, given.size);
    memcpy(place, given.bytes, given.size);
}
