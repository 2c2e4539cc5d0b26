/* Quantised weights and tables. They keep their own codes, so nothing is rounded twice but scales,
 * to 16 bits. */
#include <math.h>
#include <string.h>

#include "backend/hexagon/pack.h"
#include "base/blocks.h"
#include "base/sizes.h"
#include "base/ternary.h"

_Static_assert((int)GROUP == (int)BYTE_GROUP, "a stored group is packed as one");
_Static_assert((int)TERNARY_RUN == (int)TERNARY_GROUP, "and so is a ternary run");

bool has_byte_form(const Matrix *weight)
{
    const Blocks *blocks = weight->blocks;
    return !has_short_zeros(coding_of(weight->type)) ||
           (!blocks->float_zeros.data && (blocks->bits == 4 || !blocks->packed_zeros));
}

/* Of a level, which may have lost a zero of its own. */
static unsigned level_bits(Coding coding)
{
    return coding.has_table ? 8 : (unsigned)smaller(8, coding.bits + has_short_zeros(coding));
}

WeightForm byte_form(ElementType type)
{
    Coding coding = coding_of(type);
    return (WeightForm){.kind = level_bits(coding) == 4 ? WEIGHT_NIBBLES : WEIGHT_BYTES,
                        .has_offsets = coding.has_offsets,
                        .has_half_groups = coding.run < GROUP};
}

/* value = scale x level + offset, with the levels spread over a signed byte. */
static ScaledGroup spread_group(Coding coding, const CodedGroup *coded)
{
    int gain = 1 << (8 - level_bits(coding));
    int middle = coding.has_offsets ? (1 << (coding.bits - 1)) - coding.zero : 0;

    ScaledGroup group = {0};
    for (size_t i = 0; i < GROUP; i++) {
        int own = has_short_zeros(coding) ? (int)coded->zeros[i / HALF_GROUP] - coding.zero : 0;
        group.levels[i] = (int8_t)((coded_level(coding, coded, i) - middle - own) * gain);
    }
    for (size_t half = 0; half < 2; half++)
        group.scales[half] =
            coded_scale(coding, coded, coding.run < GROUP ? half : 0) / (float)gain;
    if (coding.has_offsets)
        group.offset =
            coded_offset(coding, coded, 0) + coded_scale(coding, coded, 0) * (float)middle;
    return group;
}

/* `values` is the row as floats, if it is not quantised. */
static ScaledGroup read_group(const Matrix *matrix, size_t row, size_t index, const float *values)
{
    CodedGroup coded;
    if (element_is_quantised(matrix->type)) {
        matrix_read_group(matrix, row, index, &coded);
    } else {
        float padded[GROUP] = {0};
        memcpy(padded, values + index * GROUP,
               smaller(GROUP, matrix->columns - index * GROUP) * sizeof(float));
        coded_group_round(padded, &coded);
    }
    return spread_group(coding_of(matrix->type), &coded);
}

/* At least the size of any of its values, over BYTE_ZERO. */
static float group_reach(const ScaledGroup *group)
{
    return largest_magnitude(group->scales, 2) + fabsf(group->offset) / BYTE_ZERO;
}

static void pack_fraction(uint8_t *vector, size_t column, double fraction)
{
    size_t half = column < VECTOR_LANES ? 1 : 0;
    ((int16_t *)vector)[column % VECTOR_LANES * 2 + half] = (int16_t)lrint(fraction * 0x1p15);
}

static void pack_levels(const ScaledGroup *group, bool as_nibbles, size_t column, uint8_t *levels)
{
    const uint32_t zeros = 0x80808080;
    for (size_t step = 0; step < GROUP / 4; step++) {
        uint32_t four;
        memcpy(&four, group->levels + 4 * step, sizeof four);
        four ^= zeros;
        if (as_nibbles)
            ((uint32_t *)levels)[step * VECTOR_LANES + column % VECTOR_LANES] |=
                four >> (column < VECTOR_LANES ? 0 : 4);
        else
            ((uint32_t *)levels)[step * PANEL_COLUMNS + column] = four;
    }
}

bool pack_byte_column(const NpuWeight *weight, size_t row, uint8_t *panel, float *space)
{
    const Matrix *stored = weight->stored;
    const WeightForm *form = &weight->form;
    size_t column = row % PANEL_COLUMNS;
    if (!element_is_quantised(stored->type))
        matrix_read_row(stored, row, space);

    /* The scales wait here for their exponent. */
    float *numbers = space + stored->columns;
    size_t headers = 1 + form->has_half_groups + form->has_offsets;
    size_t stride = (size_t)weight->layout.block_vectors * VECTOR_BYTES;
    uint8_t *groups = panel + PANEL_VECTORS * VECTOR_BYTES;
    double most = 0x1p-200;
    for (size_t index = 0; index < weight->layout.blocks; index++) {
        ScaledGroup group = read_group(stored, row, index, space);
        if (!isfinite(group_reach(&group)))
            return false;

        most = fmax(most, group_reach(&group));
        numbers[index * headers] = group.scales[0];
        if (headers > 1)
            numbers[index * headers + 1] =
                form->has_offsets ? -group.offset / BYTE_ZERO : group.scales[1];
        pack_levels(&group, form->kind == WEIGHT_NIBBLES, column,
                    groups + index * stride + headers * VECTOR_BYTES);
    }

    /* The margin keeps a fraction from rounding up to 1. */
    int exponent;
    frexp(most * (1 + 0x1p-14), &exponent);
    ((int32_t *)panel)[column] = exponent;
    double inverse = ldexp(1, -exponent);
    for (size_t index = 0; index < weight->layout.blocks; index++)
        for (size_t i = 0; i < headers; i++)
            pack_fraction(groups + index * stride + i * VECTOR_BYTES, column, *numbers++ * inverse);
    return true;
}

bool pack_ternary_column(const NpuWeight *weight, size_t row, uint8_t *panel)
{
    size_t column = row % PANEL_COLUMNS;
    for (size_t lane = 0; column == 0 && lane < PANEL_COLUMNS; lane++)
        ((float *)panel)[lane] = weight->step;

    uint32_t *words = (uint32_t *)panel + PANEL_COLUMNS + column;
    for (size_t run = 0; run < weight->layout.blocks; run++) {
        words[run * PANEL_COLUMNS] = ternary_word(weight->stored, weight->step, row, run);
        if (words[run * PANEL_COLUMNS] == TERNARY_NOT_FINITE)
            return false;
    }
    return isfinite(weight->step);
}

TableKind table_kind(const Matrix *table)
{
    if (element_is_quantised(table->type) && has_byte_form(table))
        return coding_of(table->type).has_offsets ? TABLE_SCALED_WITH_OFFSETS : TABLE_SCALED;
    if (table->column_step != 1 || table->update)
        return TABLE_F32;
    if (table->type == ELEMENT_F16)
        return TABLE_F16;
    return table->type == ELEMENT_BF16 ? TABLE_BF16 : TABLE_F32;
}

bool pack_table_row(const Matrix *table, size_t row, uint8_t *packed, float *space)
{
    TableKind kind = table_kind(table);
    if (kind < TABLE_SCALED) {
        matrix_read_row(table, row, space);
        const void *source = kind == TABLE_F32 ? (const void *)space : matrix_row(table, row);
        memcpy(packed, source, table_row_bytes(kind, (uint32_t)table->columns));
        return isfinite(largest_magnitude(space, table->columns));
    }

    size_t size = table_row_bytes(kind, GROUP);
    for (size_t index = 0; index < divide_up(table->columns, GROUP); index++) {
        ScaledGroup group = read_group(table, row, index, NULL);
        if (!isfinite(group_reach(&group)))
            return false;
        memcpy(packed + index * size, &group, size);
    }
    return true;
}
