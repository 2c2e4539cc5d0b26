#include "wire/work.h"

enum {
    LEAST_BAND_ROWS = 256,
    BAND_CODES = 1 << 18 /* half of a small second-level cache */
};

LeftLayout left_layout(const WeightForm *form, const WeightLayout *weight)
{
    bool is_words = form->kind == WEIGHT_WORDS;
    uint32_t scales = form->kind == WEIGHT_TERNARY ? 1 : weight->blocks;
    uint32_t lists = is_words ? 0 : units_for(scales, VECTOR_LANES);

    LeftLayout left;
    left.scales = units_for(weight->depth, is_words ? VECTOR_BYTES / 2 : VECTOR_BYTES);
    left.sums = left.scales + lists;
    left.exponent = left.sums + 2 * lists;
    left.remainders = left.exponent + (is_words ? 0 : 1);
    left.size = left.remainders * (1 + form->is_precise);
    return left;
}

uint32_t band_rows(const WeightLayout *weight)
{
    uint32_t rows = padded_to(BAND_CODES / padded_to(weight->depth, WORD_BLOCK), TASK_ROWS);
    return rows > LEAST_BAND_ROWS ? rows : LEAST_BAND_ROWS;
}

AttentionLayout attention_layout(uint32_t head_size, uint32_t keys)
{
    uint32_t blocks = units_for(keys, WORD_BLOCK);
    AttentionLayout layout = {.row = blocks * (WORD_BLOCK / VECTOR_LANES)};
    layout.weights = TILE_HEIGHT * layout.row;
    layout.view = layout.weights + TILE_HEIGHT * layout.row / 2;
    layout.scales = layout.view + 3 * layout.row;
    layout.queries = layout.scales + blocks;
    layout.size = layout.queries + ATTENTION_ROWS * units_for(head_size, PANEL_COLUMNS);
    return layout;
}

static WorkSize product_work(const Command *command)
{
    const Sweep *sweep = &command->product.sweep;
    const WeightForm *form = &command->product.form;
    WeightLayout weight = weight_layout(sweep, form);
    uint32_t rows = reads_pixels(sweep, &weight) ? sweep->height * sweep->width
                                                 : lesser(command->rows, band_rows(&weight));

    /* A thread unfolds a batch of windows, and later lists offsets and factors for a task. */
    bool is_words = form->kind == WEIGHT_WORDS;
    uint32_t windows = weight.depth > sweep->channels ? VECTOR_LANES * window_vectors(&weight) : 0;
    uint32_t for_segment = is_words ? 1 + (1 + form->is_precise) * weight.blocks : 0;
    uint32_t lists = weight.segments * for_segment * TASK_VECTORS;

    uint64_t scales = is_words ? (uint64_t)weight.blocks * units_for(rows, VECTOR_LANES) : 0;
    return (WorkSize){windows > lists ? windows : lists,
                      (uint64_t)rows * left_layout(form, &weight).size + scales};
}

/* The codes of a batch of keys, and then of its values. */
static uint32_t storing_work(uint32_t head_size)
{
    return padded_to(head_size, PANEL_COLUMNS);
}

static WorkSize attention_work(const Command *command)
{
    uint32_t head_size = command->attention.head_size;
    uint32_t keys = command->attention.keys;
    uint32_t own = attention_layout(head_size, keys).size;
    if (command->attention.is_cached)
        return (WorkSize){own, 0};

    return (WorkSize){own > storing_work(head_size) ? own : storing_work(head_size),
                      store_bytes(head_size, command->attention.key_heads, keys) / VECTOR_BYTES};
}

WorkSize command_work(const Command *command)
{
    switch (command->operation) {
    case DSP_PRODUCT:
        return product_work(command);
    case DSP_ATTENTION:
        return attention_work(command);
    case DSP_CACHE:
        return (WorkSize){storing_work(command->cache.head_size), 0};
    case DSP_NORM:
        return (WorkSize){units_for(command->norm.width, VECTOR_LANES), 0};
    case DSP_GROUP_NORM:
        return (WorkSize){0, 2 * (uint64_t)group_norm_row(command->channels)};
    case DSP_CAUSAL_CONV:
        /* The weights, and a tile's rows with those before them. */
        return (WorkSize){(2 * command->recurrent.taps - 1 + TILE_HEIGHT) * HISTORY_ROW, 0};
    case DSP_DELTA:
        /* A batch's queries and keys as words, and its keys again with a lane for each. */
        return (WorkSize){2 * padded_to(command->recurrent.delta.key_size, PANEL_COLUMNS), 0};
    default:
        return (WorkSize){0, 0};
    }
}

uint64_t command_work_bytes(const Command *command, uint32_t threads)
{
    WorkSize size = command_work(command);
    return ((uint64_t)threads * (1 + size.own) + size.shared) * VECTOR_BYTES;
}
