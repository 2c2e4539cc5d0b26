#include "models/policies/octo/sequence.h"

enum {
    ZEROS = 0,
    FIRST_TASK_TOKEN = 1
};

OctoSequence declare_octo_sequence(Graph *g)
{
    OctoSequence slots;
    slots.tokens = slot_declare(g, "order of tokens", 1);
    slots.positions = slot_declare(g, "order of positions", 1);
    slots.visible = slot_declare(g, "visible keys", 2);
    slots.kept = slot_declare(g, "last readouts", 1);
    return slots;
}

static Value tick_positions(Scope group, const OctoConfig *c, size_t ticks, size_t count)
{
    Graph *g = group.graph;
    Value all = parameter(root_scope(g), group.prefix, SHAPE(1, c->max_ticks, count, c->width));
    return reshape(g, take_channels(g, all, (Span){0, ticks * count * c->width}), c->width);
}

static Value position_table(Scope s, const OctoConfig *c, size_t ticks)
{
    Graph *g = s.graph;
    Scope task = scope(s, "task_%s_pos_embedding", c->task.name);
    Value table = parameter(root_scope(g), task.prefix, SHAPE(1, c->task.length, c->width));
    Scope readouts = scope(s, "readout_%s_pos_embedding", c->head.readout_name);
    table = reshape(g, table, c->width);
    table = concatenate(g, table, tick_positions(readouts, c, ticks, c->head.readouts));

    for (size_t i = 0; i < c->inputs.count; i++) {
        const OctoInput *input = &c->inputs.items[i];
        Scope group = scope(s, "obs_%s_pos_embedding", input->name);
        table = concatenate(g, table, tick_positions(group, c, ticks, input->tokens));
    }
    return table;
}

Value octo_readouts(Scope s, const OctoConfig *c, size_t ticks, OctoSequence slots, Value tokens)
{
    Graph *g = s.graph;
    tokens = concatenate(g, constant_filled(g, 1, c->width, 0), tokens);
    Value positions = gather(g, position_table(s, c, ticks), slot_read(g, slots.positions));
    Value x = add(g, gather(g, tokens, slot_read(g, slots.tokens)), positions);

    /* The action's readouts see no others. */
    ignore_parameters(s, "readout_");
    Value visible = slot_read(g, slots.visible);
    return block_transformer(scope(s, "BlockTransformer_0.Transformer_0"), &c->transformer, x,
                             visible, slot_read(g, slots.kept));
}

size_t count_octo_tokens(const OctoInputs *inputs, uint32_t present)
{
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        count += present >> i & 1 ? inputs->items[i].tokens : 0;
    return count;
}

/* The early masks take a tick's first readout for part of its observation. */
static size_t observed_readouts(const OctoConfig *c)
{
    return c->has_early_masks ? 1 : 0;
}

static size_t observation_rows(const OctoConfig *c, uint32_t present)
{
    size_t task = c->task.is_repeated ? c->task.length : 0;
    return count_octo_tokens(&c->inputs, present) + task + observed_readouts(c);
}

void limit_octo_sequence(const OctoConfig *c, size_t ticks, OctoSequence slots, SlotLimits *limits)
{
    size_t each = observation_rows(c, UINT32_MAX) + c->head.readouts - observed_readouts(c);
    Grid rows = sequence(c->task.length + ticks * each);
    limits->of[slots.tokens.index] = limits->of[slots.positions.index] = rows;
    limits->of[slots.visible.index] = rows;
    limits->of[slots.kept.index] = sequence(c->head.readouts);
}

typedef struct {
    float *tokens, *positions;
} Pen;

static void write_rows(Pen *pen, size_t first_token, Span positions)
{
    for (size_t i = 0; i < positions.count; i++) {
        *pen->tokens++ = (float)(first_token == ZEROS ? ZEROS : first_token + i);
        *pen->positions++ = (float)(positions.first + i);
    }
}

static void write_order(const OctoConfig *c, const uint32_t *inputs, size_t ticks, Pen pen)
{
    Span task = {0, c->task.length};
    size_t readouts = c->head.readouts;
    size_t observed = observed_readouts(c);
    for (size_t tick = ticks; tick-- > 0;)
        write_rows(&pen, ZEROS,
                   (Span){task.count + tick * readouts + observed, readouts - observed});
    write_rows(&pen, FIRST_TASK_TOKEN, task);

    size_t token = FIRST_TASK_TOKEN + task.count;
    for (size_t tick = 0; tick < ticks; tick++) {
        size_t position = task.count + ticks * readouts;
        for (size_t i = 0; i < c->inputs.count; i++) {
            size_t count = c->inputs.items[i].tokens;
            if (inputs[tick] >> i & 1) {
                write_rows(&pen, token, (Span){position + tick * count, count});
                token += count;
            }
            position += ticks * count;
        }
        if (c->task.is_repeated)
            write_rows(&pen, FIRST_TASK_TOKEN, task);
        write_rows(&pen, ZEROS, (Span){task.count + tick * readouts, observed});
    }
}

void fill_octo_sequence(const OctoConfig *c, const uint32_t *inputs, size_t ticks,
                        OctoSequence slots, Runner *runner)
{
    size_t observed = observed_readouts(c);
    TickBlocks blocks = {ticks, c->head.readouts - observed, .task = c->task.length};
    size_t rows = ticks * blocks.readouts + blocks.task;
    for (size_t tick = 0; tick < ticks; tick++) {
        blocks.observations[tick] = observation_rows(c, inputs[tick]);
        rows += blocks.observations[tick];
    }

    float *tokens = runner_fill(runner, slots.tokens, sequence(rows));
    float *positions = runner_fill(runner, slots.positions, sequence(rows));
    float *visible = runner_fill(runner, slots.visible, sequence(rows));
    float *kept = runner_fill(runner, slots.kept, sequence(c->head.readouts));
    if (!tokens || !positions || !visible || !kept)
        return;

    write_order(c, inputs, ticks, (Pen){tokens, positions});
    write_block_ranges(&blocks, visible);
    for (size_t i = 0; i < c->head.readouts; i++)
        kept[i] = (float)(i < observed ? rows - 1 : i - observed);
}
