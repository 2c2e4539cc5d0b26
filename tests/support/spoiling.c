#include "support/spoiling.h"

#include "base/bits.h"

Spoiling spoiling_of(Numbers numbers, size_t index, float value)
{
    ElementType type = numbers.type;
    size_t piece = element_bytes(type, element_piece(type));
    Spoiling spoiling = {.offset = index / element_piece(type) * piece,
                         .size = element_is_quantised(type) ? sizeof(uint16_t) : piece};
    if (type == ELEMENT_Q6_K)
        spoiling.offset += piece - spoiling.size;

    /* Little-endian, so a narrow type takes the low bytes. */
    uint32_t bits = bits_from_float(value);
    if (type == ELEMENT_BF16)
        bits >>= 16;
    else if (type != ELEMENT_F32)
        bits = (bits >> 16 & 0x8000) | (isnan(value) ? 0x7e00 : 0x7c00);

    if (type == ELEMENT_F64)
        memcpy(spoiling.bytes, &(double){value}, sizeof(double));
    else
        memcpy(spoiling.bytes, &bits, sizeof bits);
    return spoiling;
}

void swap_spoiling(Numbers numbers, Spoiling *spoiling)
{
    Spoiling given = *spoiling;
    uint8_t *place = (uint8_t *)numbers.data + given.offset;
    memcpy(spoiling->bytes, place, given.size);
    memcpy(place, given.bytes, given.size);
}
