/* Validation. A command that passes cannot reach outside its regions, whatever memory holds. */
#include "ops/ops.h"
#include "wire/work.h"

static bool is_within(uint32_t value, uint32_t most)
{
    return value > 0 && value <= most;
}

static bool divides(uint32_t unit, uint32_t most, uint32_t total)
{
    return is_within(unit, most) && total % unit == 0;
}

static bool holds(const Machine *machine, Place place, uint64_t bytes, uint32_t alignment)
{
    return place.region > REGION_NONE && place.region < REGION_WORK &&
           place.offset % alignment == 0 &&
           place.offset + bytes <= machine->regions[place.region].size;
}

static bool holds_rows(const Machine *machine, Place place, uint32_t rows, uint32_t channels)
{
    return rows == 0 ||
           holds(machine, place, (uint64_t)rows * channels * sizeof(float), sizeof(float));
}

static bool holds_any_rows(const Machine *machine, Place place, uint32_t rows, uint32_t channels)
{
    return place.region == REGION_NONE || holds_rows(machine, place, rows, channels);
}

static bool steps_are_valid(const Machine *machine, const Command *c)
{
    bool takes_steps = c->operation == DSP_MAP || c->operation == DSP_PRODUCT ||
                       c->operation == DSP_GROUP_NORM || c->operation == DSP_CAUSAL_CONV;
    if (c->step_count > (takes_steps ? COMMAND_STEPS : 0))
        return false;

    for (const Step *step = c->steps; step < c->steps + c->step_count; step++)
        if (step->kind >= STEP_KIND_COUNT ||
            (step->kind >= STEP_ADD &&
             !holds_rows(machine, step->operand, step->is_broadcast ? 1 : c->rows, c->channels)))
            return false;
    return true;
}

static uint64_t sweep_outputs(const Sweep *sweep)
{
    uint64_t lines = sweep->is_line ? 1 : sweep_side(sweep, sweep->height);
    return lines * sweep_side(sweep, sweep->width);
}

static bool sweep_is_valid(const Machine *machine, const Command *c, const Sweep *sweep)
{
    return is_within(sweep->size, MOST_WINDOW) && is_within(sweep->stride, MOST_WINDOW) &&
           is_within(sweep->dilation, MOST_WINDOW) && sweep->padding <= MOST_WINDOW &&
           is_within(sweep->channels, MOST_CHANNELS) && is_within(sweep->width, MOST_ROWS) &&
           is_within(sweep->height, sweep->is_line ? 1 : MOST_ROWS / sweep->width) &&
           sweep_outputs(sweep) == c->rows &&
           holds_rows(machine, c->inputs[0], sweep->height * sweep->width, sweep->channels);
}

static bool form_is_valid(const WeightForm *form, const Sweep *sweep)
{
    if (form->kind >= WEIGHT_KIND_COUNT || form->is_precise > 1 || form->has_offsets > 1 ||
        form->has_half_groups > 1)
        return false;
    if (form->kind == WEIGHT_WORDS)
        return true;
    if (form->kind == WEIGHT_TERNARY && form->is_precise)
        return false;

    return is_projection(sweep) &&
           (!form->has_half_groups || (form->kind == WEIGHT_BYTES && !form->has_offsets));
}

static bool product_is_valid(const Machine *machine, const Command *c)
{
    const Sweep *sweep = &c->product.sweep;
    if (!sweep_is_valid(machine, c, sweep) || !form_is_valid(&c->product.form, sweep) ||
        sweep->channels > MOST_DEPTH / sweep_taps(sweep))
        return false;

    WeightLayout layout = weight_layout(sweep, &c->product.form);
    return holds(machine, c->inputs[1], weight_bytes(&layout, c->channels), VECTOR_BYTES);
}

static bool pool_is_valid(const Machine *machine, const Command *c)
{
    return sweep_is_valid(machine, c, &c->pool) && c->pool.channels == c->channels &&
           !c->pool.is_line && c->pool.dilation == 1 && c->pool.padding < c->pool.size;
}

static bool cache_is_valid(const Machine *machine, const Command *c)
{
    uint32_t head_size = c->cache.head_size;
    if (!divides(head_size, MOST_HEAD_SIZE, c->channels) || c->cache.kept_rows > MOST_KEYS ||
        c->rows > MOST_KEYS - c->cache.kept_rows)
        return false;

    uint64_t bytes = store_bytes(head_size, c->channels / head_size, c->cache.kept_rows + c->rows);
    return holds(machine, c->result, bytes, VECTOR_BYTES) &&
           holds_rows(machine, c->inputs[1], c->rows, c->channels);
}

static bool attention_is_valid(const Machine *machine, const Command *c)
{
    uint32_t head_size = c->attention.head_size;
    uint32_t heads = c->attention.key_heads;
    uint32_t keys = c->attention.keys;
    if (!divides(head_size, MOST_HEAD_SIZE, c->channels) || !is_within(keys, MOST_KEYS) ||
        !divides(heads, MOST_CHANNELS, c->channels / head_size) ||
        !holds_any_rows(machine, c->inputs[3], c->rows, 2))
        return false;

    if (c->attention.is_cached)
        return holds(machine, c->inputs[1], store_bytes(head_size, heads, keys), VECTOR_BYTES);
    return holds_rows(machine, c->inputs[1], keys, heads * head_size) &&
           holds_rows(machine, c->inputs[2], keys, heads * head_size);
}

static bool gather_is_valid(const Machine *machine, const Command *c)
{
    uint32_t channels = c->gather.table_channels;
    if (c->gather.kind >= TABLE_KIND_COUNT || !divides(channels, MOST_CHANNELS, c->channels) ||
        !is_within(c->gather.table_rows, MOST_ROWS))
        return false;

    uint64_t bytes = (uint64_t)c->gather.table_rows * table_row_bytes(c->gather.kind, channels);
    return holds(machine, c->inputs[0], bytes, sizeof(float)) &&
           holds_rows(machine, c->inputs[1], c->rows, c->channels / channels);
}

static bool holds_state(const Machine *machine, const Command *c)
{
    return c->recurrent.state.region == REGION_SCRATCH &&
           holds(machine, c->recurrent.state, state_bytes(c), VECTOR_BYTES);
}

static bool delta_is_valid(const Machine *machine, const Command *c)
{
    const DeltaShape *shape = &c->recurrent.delta;
    if (!divides(shape->value_size, MOST_HEAD_SIZE, c->channels) ||
        !is_within(shape->key_size, MOST_HEAD_SIZE))
        return false;

    uint32_t heads = c->channels / shape->value_size;
    return divides(shape->key_heads, MOST_CHANNELS / shape->key_size, heads) &&
           holds_state(machine, c) &&
           holds_rows(machine, c->inputs[0], c->rows,
                      2 * shape->key_heads * shape->key_size + c->channels) &&
           holds_rows(machine, c->inputs[1], c->rows, heads) &&
           holds_rows(machine, c->inputs[2], c->rows, heads) &&
           holds_rows(machine, c->inputs[3], 1, heads);
}

static bool inputs_are_valid(const Machine *machine, const Command *c)
{
    bool has_first = holds_rows(machine, c->inputs[0], c->rows, c->channels);
    switch (c->operation) {
    case DSP_COPY:
        return c->copy.first_rows <= c->rows &&
               holds_rows(machine, c->inputs[0], c->copy.first_rows, c->channels) &&
               holds_rows(machine, c->inputs[1], c->rows - c->copy.first_rows, c->channels);
    case DSP_SLICE:
        return (uint64_t)c->slice.first + c->channels <= c->slice.of &&
               c->slice.of <= MOST_CHANNELS &&
               holds_rows(machine, c->inputs[0], c->rows, c->slice.of);
    case DSP_MAP:
        return has_first;
    case DSP_PRODUCT:
        return product_is_valid(machine, c);
    case DSP_POOL:
        return pool_is_valid(machine, c);
    case DSP_NORM:
        return has_first && divides(c->norm.width, MOST_DEPTH, c->channels) &&
               holds_rows(machine, c->inputs[1], 1, c->norm.width) &&
               holds_any_rows(machine, c->inputs[2], 1, c->norm.width);
    case DSP_GROUP_NORM:
        return has_first && divides(c->norm.width, MOST_DEPTH, c->channels) &&
               holds_rows(machine, c->inputs[1], 1, c->channels) &&
               holds_rows(machine, c->inputs[2], 1, c->channels);
    case DSP_ROPE:
        return has_first && divides(c->rope.head_size, MOST_CHANNELS, c->channels) &&
               is_within(c->rope.turned, c->rope.head_size) && c->rope.turned % 2 == 0 &&
               holds_rows(machine, c->inputs[1], c->rows, c->rope.turned);
    case DSP_CACHE:
        return has_first && cache_is_valid(machine, c);
    case DSP_ATTENTION:
        return has_first && attention_is_valid(machine, c);
    case DSP_GATHER:
        return gather_is_valid(machine, c);
    case DSP_CAUSAL_CONV:
        return has_first && is_within(c->recurrent.taps, MOST_TAPS) && holds_state(machine, c) &&
               holds_rows(machine, c->inputs[1], c->recurrent.taps, c->channels);
    case DSP_DELTA:
        return delta_is_valid(machine, c);
    default:
        return false;
    }
}

bool command_is_valid(const Machine *machine, const Command *command)
{
    bool may_write =
        command->result.region == REGION_OUTPUTS || command->result.region == REGION_SCRATCH;
    if (!may_write || !is_within(command->rows, MOST_ROWS) ||
        !is_within(command->channels, MOST_CHANNELS))
        return false;

    return (command->operation == DSP_CACHE ||
            holds_rows(machine, command->result, command->rows, command->channels)) &&
           steps_are_valid(machine, command) && inputs_are_valid(machine, command) &&
           command_work_bytes(command, crew_size(machine->crew)) <=
               machine->regions[REGION_WORK].size;
}
