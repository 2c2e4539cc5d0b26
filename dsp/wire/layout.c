#include "wire/layout.h"

uint32_t sweep_side(const Sweep *sweep, uint32_t input)
{
    uint32_t reach = sweep->dilation * (sweep->size - 1) + 1;
    uint32_t padded = input + 2 * sweep->padding;
    return padded < reach ? 0 : (padded - reach) / sweep->stride + 1;
}

WeightLayout weight_layout(const Sweep *sweep, const WeightForm *form)
{
    uint32_t taps = sweep_taps(sweep);
    bool is_by_tap = sweep->channels >= VECTOR_LANES;
    WeightLayout layout = {.segments = is_by_tap ? taps : 1,
                           .depth = is_by_tap ? sweep->channels : taps * sweep->channels};

    uint32_t copies = 1;
    if (form->kind == WEIGHT_WORDS) {
        layout.blocks = units_for(layout.depth, WORD_BLOCK);
        layout.block_vectors = word_block_vectors(WORD_BLOCK);
        layout.segment_vectors =
            (layout.blocks - 1) * layout.block_vectors +
            word_block_vectors(layout.depth - (layout.blocks - 1) * WORD_BLOCK);
        copies += form->is_precise;
    } else if (form->kind == WEIGHT_TERNARY) {
        layout.blocks = units_for(layout.depth, TERNARY_GROUP);
        layout.block_vectors = PANEL_VECTORS;
        layout.segment_vectors = layout.blocks * layout.block_vectors;
    } else {
        uint32_t levels = BYTE_GROUP / 4 * (form->kind == WEIGHT_BYTES ? PANEL_VECTORS : 1);
        layout.blocks = units_for(layout.depth, BYTE_GROUP);
        layout.block_vectors = 1 + form->has_half_groups + form->has_offsets + levels;
        layout.segment_vectors = layout.blocks * layout.block_vectors;
    }

    layout.panel_vectors = PANEL_VECTORS + copies * layout.segments * layout.segment_vectors;
    return layout;
}

uint32_t table_row_bytes(uint32_t kind, uint32_t channels)
{
    const uint32_t float_bytes = sizeof(float);
    const uint32_t group_bytes = sizeof(ScaledGroup);
    switch (kind) {
    case TABLE_F32:
        return channels * float_bytes;
    case TABLE_SCALED:
        return units_for(channels, BYTE_GROUP) * (group_bytes - float_bytes);
    case TABLE_SCALED_WITH_OFFSETS:
        return units_for(channels, BYTE_GROUP) * group_bytes;
    default:
        return channels * float_bytes / 2;
    }
}

StoreLayout store_layout(uint32_t head_size)
{
    StoreLayout layout = {.key_panel = word_block_vectors(head_size)};
    layout.value_scales = WORD_BLOCK / PANEL_COLUMNS * layout.key_panel;
    layout.values = layout.value_scales + WORD_BLOCK / VECTOR_LANES;
    layout.head = layout.values + units_for(head_size, PANEL_COLUMNS) * WORD_BLOCK;
    return layout;
}

uint64_t store_bytes(uint32_t head_size, uint32_t heads, uint32_t keys)
{
    return (uint64_t)units_for(keys, WORD_BLOCK) * heads * store_layout(head_size).head *
           VECTOR_BYTES;
}

DeltaLayout delta_layout(const DeltaShape *shape)
{
    DeltaLayout layout = {.rows = padded_to(shape->key_size, DEPTH_UNIT)};
    layout.panel = (1 + layout.rows) * PANEL_VECTORS;
    layout.head = 1 + units_for(shape->value_size, PANEL_COLUMNS) * layout.panel;
    return layout;
}

uint64_t state_bytes(const Command *command)
{
    if (command->operation == DSP_CAUSAL_CONV)
        return (uint64_t)units_for(command->channels, PANEL_COLUMNS) *
               (command->recurrent.taps - 1) * HISTORY_ROW * VECTOR_BYTES;

    const DeltaShape *shape = &command->recurrent.delta;
    return (uint64_t)(command->channels / shape->value_size) * delta_layout(shape).head *
           VECTOR_BYTES;
}
