/* The types in which numbers are stored. */
#ifndef SINEW_BASE_ELEMENT_H
#define SINEW_BASE_ELEMENT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    ELEMENT_F32,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F64,
    ELEMENT_U8,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_TERNARY, /* -1, 0 or 1, in the tiles of ternary.h */
    ELEMENT_OTHER,   /* in the file, but not readable as numbers */

    /* Quantised, under ggml's names. coding.h describes them. */
    ELEMENT_Q4_0,
    ELEMENT_Q4_1,
    ELEMENT_Q5_0,
    ELEMENT_Q5_1,
    ELEMENT_Q8_0,
    ELEMENT_Q4_K,
    ELEMENT_Q5_K,
    ELEMENT_Q6_K,
    ELEMENT_IQ4_NL,

    /* Quantised, and stored only as blocks.h describes. Scales and zeros are f32 unless halves. */
    ELEMENT_B4,
    ELEMENT_B4_HALF_ZEROS,
    ELEMENT_B4_ZEROS,
    ELEMENT_B8_ZEROS,
    ELEMENT_B4_SHORT, /* with a scale and a zero for every 16 */
    ELEMENT_B8_SHORT,

    ELEMENT_TYPES
} ElementType;

static inline bool element_is_quantised(ElementType type)
{
    return type > ELEMENT_OTHER;
}

/* Whether it stands for real numbers, as a weight must. */
bool element_is_real(ElementType type);

/* How many elements are stored as one piece. A row is a whole number of pieces. */
size_t element_piece(ElementType type);

/* The bytes of `count` elements in whole pieces. It sticks at SIZE_MAX. */
size_t element_bytes(ElementType type, size_t count);

#endif
