/* The operations of a random graph. Each draws in separate statements, as C does not fix the order
 * of a call's arguments and a seed must give one graph everywhere. */
#include "support/random_drawing.h"

static Drawn with_value(Drawn x, Value value)
{
    return (Drawn){value, .grids = x.grids};
}

/* Mostly the latest, so that chains grow long. */
static Drawn pick(RandomGraph *g)
{
    Drawn *x = &g->drawn[one_in(g, 3) ? draw_below(g, g->drawn_count) : g->drawn_count - 1];
    x->is_used = true;
    return *x;
}

static size_t draw_divisor(RandomGraph *g, size_t number)
{
    size_t divisor = one_in(g, 2) ? 1 : draw_from(g, 1, one_in(g, 4) ? number : 6);
    while (number % divisor != 0)
        divisor--;
    return divisor;
}

static Value with_gains(RandomGraph *g, Value product, Weight weight)
{
    return weight.gains.id ? multiply(g->bench.graph, product, weight.gains) : product;
}

static Drawn projected(RandomGraph *g, Drawn x, Weight weight)
{
    Graph *graph = g->bench.graph;

    /* Not drawn, so that the same projection can be asked for twice. */
    bool is_delicate = weight.value.id % 8 == 0;
    Value product = (is_delicate ? project_delicately : project)(graph, x.value, weight.value);
    return with_value(x, with_gains(g, product, weight));
}

Drawn fitted(RandomGraph *g, Drawn x, size_t channels)
{
    size_t width = width_of(g, x);
    size_t kept = larger(g->most_products / (most_rows(x.grids) * channels), 1);
    if (width == channels || (width > channels && one_in(g, 2)))
        kept = channels;
    if (kept < width)
        x.value =
            take_channels(g->bench.graph, x.value, (Span){draw_below(g, width - kept + 1), kept});
    return width_of(g, x) == channels ? x
                                      : projected(g, x, random_weight(g, channels, width_of(g, x)));
}

static size_t draw_outputs(RandomGraph *g, size_t rows, size_t depth)
{
    return draw_width(g, smaller(g->most_elements, g->most_products / depth) / rows);
}

/* A row for all the rows of another value: a constant, or one that each request computes. */
static Value draw_row(RandomGraph *g, size_t width, float centre)
{
    Graph *graph = g->bench.graph;
    Value row = random_constant(g, 1, width, centre, 0.5f);
    if (!one_in(g, 6) || graph->slot_count >= MAX_SLOTS / 2)
        return row;

    random_input(g, sequences(1, 1), 5);
    Value read = slot_read_row(graph, (Slot){(uint32_t)graph->slot_count - 1});
    Value turned = project(graph, read, random_constant(g, width, 5, 0, 0.2f));
    return add(graph, activate(graph, MAP_SILU, turned), row);
}

/* The second operand of a sum or a product. */
static Value draw_operand(RandomGraph *g, Drawn x, float centre)
{
    Drawn *other = &g->drawn[draw_below(g, g->drawn_count)];
    if (!same_grids(other->grids, x.grids) || one_in(g, 3))
        return draw_row(g, width_of(g, x), centre);

    other->is_used = true;
    Value operand = fitted(g, *other, width_of(g, x)).value;
    return centre == 0 ? operand : activate(g->bench.graph, MAP_SIGMOID, operand);
}

static Value draw_step(RandomGraph *g, Drawn x, size_t step)
{
    Graph *graph = g->bench.graph;
    if (step == MAP_ADD)
        return add(graph, x.value, draw_operand(g, x, 0));
    if (step == MAP_MULTIPLY)
        return multiply(graph, x.value, draw_operand(g, x, 1));
    if (step == MAP_MAXIMUM)
        return clip(graph, x.value, -0.75f, one_in(g, 2) ? 1.25f : INFINITY);
    return activate(graph, (MapOp)step, x.value);
}

/* Some chains are longer than a node can take, and some make the CPU's affine pass. */
static Drawn draw_steps(RandomGraph *g, Drawn x)
{
    static const MapOp affine[] = {MAP_MULTIPLY, MAP_ADD, MAP_ADD, MAP_RELU};
    if (g->bench.graph->nodes[x.value.id].is_constant)
        x.grids = flattened(x.grids);

    bool is_affine = one_in(g, 3);
    size_t count = is_affine ? COUNT_OF(affine) : draw_from(g, 1, one_in(g, 4) ? 6 : 2);
    for (size_t i = 0; i < count; i++)
        if (!is_affine || !one_in(g, 3))
            x.value = draw_step(g, x, is_affine ? affine[i] : draw_below(g, MAP_MAXIMUM + 1));
    return x;
}

/* Siblings make a bundle, in which one may gate the next. */
static Drawn draw_projections(RandomGraph *g, Drawn x)
{
    Graph *graph = g->bench.graph;
    size_t rows = most_rows(x.grids);
    if (one_in(g, 2))
        x = fitted(g, x, rows * BLOCK <= g->most_elements && one_in(g, 2) ? BLOCK : GROUP);

    size_t outputs = draw_outputs(g, rows, width_of(g, x));
    Weight weight = random_weight(g, outputs, width_of(g, x));
    if (g->weight_count < MOST_DRAWN)
        g->weights[g->weight_count++] = weight;

    Drawn y = projected(g, x, weight);
    if (one_in(g, 3)) {
        Value gate = activate(graph, MAP_SILU, y.value);
        Value up = projected(g, x, random_weight(g, outputs, width_of(g, x))).value;
        y.value = multiply(graph, gate, up);
    }
    if (one_in(g, 3))
        offer(g,
              projected(g, x,
                        random_weight(g, draw_outputs(g, rows, width_of(g, x)), width_of(g, x))));
    return y;
}

/* The weight may be another stage's, and the builder must share the second projection. */
static Drawn draw_repeat(RandomGraph *g, Drawn x)
{
    if (g->weight_count == 0)
        return draw_projections(g, x);

    Weight weight = g->weights[draw_below(g, g->weight_count)];
    size_t depth = channels_of(g->bench.graph, weight.value);
    if (most_rows(x.grids) * depth * weight.rows > 2 * g->most_products ||
        most_rows(x.grids) * larger(depth, weight.rows) > 2 * g->most_elements)
        return draw_steps(g, x);

    x = fitted(g, x, depth);
    Drawn y = projected(g, x, weight);
    assert_int_equal(projected(g, x, weight).value.id, y.value.id);
    return y;
}

static Drawn draw_ternary(RandomGraph *g, Drawn x)
{
    Graph *graph = g->bench.graph;
    float step;
    size_t width = width_of(g, x);
    Weight weight =
        random_ternary_weight(g, draw_outputs(g, most_rows(x.grids), width), width, &step);

    /* An observer may overwrite these rows, so nothing else reads them. */
    if (!graph->nodes[x.value.id].is_constant) {
        Value own = add(graph, x.value, random_constant(g, 1, width, 0, 0.1f));
        x.value = tap_unrounded(graph, "unrounded", own);
    }
    return with_value(x, project_ternary(graph, x.value, weight.value, step));
}

static bool slide(Window window, bool is_line, Grids input, Grids *output)
{
    for (size_t i = 0; i < REQUESTS; i++) {
        output->of[i] =
            window_grid(window, is_line ? sequence(grid_rows(input.of[i])) : input.of[i]);
        if (is_line)
            output->of[i].width = 1;
    }
    return grid_rows(output->of[0]) > 0 && grid_rows(output->of[1]) > 0;
}

static Drawn draw_convolution(RandomGraph *g, Drawn x)
{
    Graph *graph = g->bench.graph;
    bool suits_winograd = one_in(g, 3);
    bool is_line = !suits_winograd && one_in(g, 3);
    Window w = {3, 1, 1, 1};
    Drawn y = {0};
    do {
        if (suits_winograd)
            continue;
        w.size = draw_from(g, 1, one_in(g, 6) ? 7 : 4);
        w.stride = draw_from(g, 1, 3);
        w.dilation = draw_from(g, 1, 2);
        w.padding = draw_below(g, w.dilation * (w.size - 1) / 2 + 2);
    } while (!slide(w, is_line, x.grids, &y.grids));

    size_t taps = is_line ? w.size : w.size * w.size;
    size_t rows = larger(most_rows(x.grids), most_rows(y.grids));
    size_t most_width = g->most_products / (rows * taps * LANES);
    size_t width = width_of(g, x) <= most_width ? width_of(g, x) : draw_width(g, most_width);
    x = fitted(g, x, suits_winograd ? round_up(width, LANES) : width);

    size_t depth = width_of(g, x) * taps;
    size_t outputs = draw_outputs(g, rows, depth);
    Weight weight = random_weight(g, suits_winograd ? round_up(outputs, LANES) : outputs, depth);
    y.value = (is_line ? convolve_sequence : convolve)(graph, x.value, weight.value, w);
    return with_value(y, with_gains(g, y.value, weight));
}

static Drawn draw_pool(RandomGraph *g, Drawn x)
{
    Window w = {.dilation = 1};
    Drawn y = {0};
    do {
        w.size = draw_from(g, 1, 5);
        w.stride = draw_from(g, 1, 3);
        w.padding = draw_below(g, (w.size + 1) / 2);
    } while ((w.size == 1 && !one_in(g, 8)) || !slide(w, false, x.grids, &y.grids));
    return with_value(y, max_pool(g->bench.graph, x.value, w));
}

/* A few numbers may be nearly equal by chance, and a small epsilon would magnify their errors. */
static float draw_epsilon(RandomGraph *g, size_t count)
{
    return count >= 24 && one_in(g, 2) ? 1e-5f : 0.5f;
}

static Drawn draw_norm(RandomGraph *g, Drawn x)
{
    size_t width = width_of(g, x) / draw_divisor(g, width_of(g, x));
    Value weight = draw_row(g, width, 1);
    Value bias = one_in(g, 2) ? draw_row(g, width, 0) : NO_VALUE;
    float epsilon = draw_epsilon(g, width);
    return with_value(x, normalise(g->bench.graph, x.value, weight, bias, epsilon, one_in(g, 2)));
}

static Drawn draw_group_norm(RandomGraph *g, Drawn x)
{
    size_t width = width_of(g, x);
    size_t groups = draw_divisor(g, width);
    Value weight = draw_row(g, width, 1);
    Value bias = draw_row(g, width, 0);
    float epsilon = draw_epsilon(g, width / groups);
    return with_value(x, normalise_groups(g->bench.graph, x.value, weight, bias, epsilon, groups));
}

static Drawn draw_rope(RandomGraph *g, Drawn x)
{
    Graph *graph = g->bench.graph;
    const size_t most_for_npu = 1024;
    x = fitted(g, x, smaller(larger(width_of(g, x), 2), most_for_npu));
    size_t size = width_of(g, x) / draw_divisor(g, width_of(g, x));
    size = size > 1 ? size : width_of(g, x);
    size_t turned = 2 * (one_in(g, 2) ? size / 2 : draw_from(g, 1, size / 2));
    Value table = graph->nodes[x.value.id].is_constant
                      ? random_constant(g, most_rows(x.grids), turned, 0, 1)
                      : scale(graph, random_input(g, flattened(x.grids), turned).value, 0.5f);
    Pairing pairing = one_in(g, 2) ? PAIR_HALVES : PAIR_NEIGHBOURS;
    return with_value(x, rope_part(graph, x.value, table, pairing, size));
}

/* Everything that outlasts a request has the same rows in the first. */
static Drawn kept_rows(RandomGraph *g, size_t width)
{
    for (Drawn *x = g->drawn + g->drawn_count; x-- > g->drawn;) {
        if (grid_rows(x->grids.of[0]) == g->kept_rows && one_in(g, 2)) {
            x->is_used = true;
            return fitted(g, *x, width);
        }
    }
    return random_input(g, sequences(g->kept_rows, one_in(g, 2) ? 1 : draw_from(g, 2, 70)), width);
}

static Value draw_visible(RandomGraph *g, Grids queries, Grids keys)
{
    float *ranges[REQUESTS];
    Drawn visible = blank_input(g, flattened(queries), 2, ranges);
    for (size_t request = 0; request < REQUESTS; request++) {
        size_t count = grid_rows(keys.of[request]);
        for (size_t row = 0; row < grid_rows(queries.of[request]); row++) {
            size_t first = one_in(g, 2) ? 0 : draw_below(g, count);
            ranges[request][2 * row] = (float)first;
            ranges[request][2 * row + 1] = (float)draw_from(g, first + 1, count);
        }
    }
    return visible.value;
}

/* Tanh keeps the scores moderate, as a softmax magnifies the errors of large ones. */
static Drawn draw_attention(RandomGraph *g, Drawn x)
{
    Graph *graph = g->bench.graph;
    bool is_cached = g->may_keep_rows && !one_in(g, 3);
    Grids grids = is_cached ? sequences(g->kept_rows + 70, 0) : x.grids;
    bool is_cross = !is_cached && one_in(g, 2);
    if (is_cross)
        grids = sequences(draw_from(g, 1, 600), g->kept_rows);

    size_t key_heads = draw_from(g, 1, 2);
    size_t heads = key_heads * draw_from(g, 1, 3);
    size_t keys = most_rows(grids);
    size_t rows = most_rows(x.grids);
    size_t size =
        draw_width(g, smaller(2 * g->most_products / (rows * keys * heads),
                              4 * g->most_elements / larger(keys * key_heads, rows * heads)));

    Drawn source = is_cached ? kept_rows(g, key_heads * size) : x;
    if (is_cross)
        source = random_input(g, grids, draw_from(g, 1, 8));
    Value k = activate(graph, MAP_TANH, fitted(g, source, key_heads * size).value);
    Value v = fitted(g, fitted(g, source, draw_from(g, 8, 40)), key_heads * size).value;
    Value q = activate(graph, MAP_TANH, fitted(g, x, heads * size).value);
    if (is_cached) {
        k = v = cache_append(graph, k, v, size);
        source.grids = sequences(g->kept_rows, g->kept_rows + grid_rows(source.grids.of[1]));
        g->cache_rows = larger(g->cache_rows, most_rows(source.grids));
    }

    Value visible = one_in(g, 2) ? draw_visible(g, x.grids, source.grids) : NO_VALUE;
    q = scale(graph, q, 3);
    if (!visible.id && q.id % 4 == 0)
        return with_value(x, delicate_attention(graph, q, k, v, size));
    return with_value(x, attention(graph, q, k, v, visible, size));
}

static Drawn draw_causal_convolution(RandomGraph *g, Drawn x)
{
    x = kept_rows(g, draw_width(g, 2 * g->most_elements / g->kept_rows));
    size_t taps = one_in(g, 2) ? 4 : draw_from(g, 1, MAX_TAPS);
    Value weight = random_constant(g, taps, width_of(g, x), 0, sqrtf(3 / (float)taps));
    return with_value(x, convolve_causally(g->bench.graph, x.value, weight));
}

static Drawn draw_delta(RandomGraph *g, Drawn x)
{
    DeltaHeads heads = {.key_heads = draw_from(g, 1, 2)};
    heads.value_heads = heads.key_heads * draw_from(g, 1, 3);
    heads.is_tiled = one_in(g, 2);
    size_t room = g->most_products / (larger(g->kept_rows, 70) * heads.value_heads);
    heads.key_size = 7 + draw_width(g, room / LANES);
    heads.value_size = draw_width(g, room / heads.key_size);

    x = kept_rows(g, 2 * heads.key_heads * heads.key_size + heads.value_heads * heads.value_size);
    Value strengths = fitted(g, x, heads.value_heads).value;
    Value paces = fitted(g, x, heads.value_heads).value;
    Value rates = random_constant(g, 1, heads.value_heads, -0.5f, 0.49f);
    Value y = gated_delta(g->bench.graph, x.value, strengths, paces, rates, heads);
    return with_value(x, scale(g->bench.graph, y, (float)heads.key_size / 2));
}

/* From a stored table, or from the rows of a value. */
static Drawn draw_gather(RandomGraph *g, Drawn x)
{
    bool is_stored = one_in(g, 2);
    if (is_stored) {
        size_t rows = draw_from(g, 1, 40);
        x = (Drawn){random_table(g, rows, draw_width(g, SIZE_MAX)), .grids = sequences(rows, rows)};
    }

    float *indices[REQUESTS];
    size_t each = draw_from(g, 1, 3);
    Grids grids = draw_grids(g);
    if (most_rows(grids) * each * width_of(g, x) > g->most_elements)
        grids = sequences(each + 1, 1);
    Drawn y = blank_input(g, grids, each, indices);
    for (size_t request = 0; request < REQUESTS; request++)
        for (size_t i = 0; i < grid_rows(grids.of[request]) * each; i++)
            indices[request][i] = (float)draw_below(g, grid_rows(x.grids.of[request]));

    y.value = gather(g->bench.graph, x.value, y.value);
    bool is_quantised = element_is_quantised(g->bench.graph->nodes[x.value.id].matrix.type);
    return is_quantised ? with_value(y, scale(g->bench.graph, y.value, 0.5f)) : y;
}

static Drawn draw_concatenation(RandomGraph *g, Drawn x)
{
    Drawn second = pick(g);
    if (most_rows(second.grids) * width_of(g, x) > g->most_elements)
        x = fitted(g, x, width_of(g, second));
    second = fitted(g, second, width_of(g, x));

    Grids a = flattened(x.grids);
    Grids b = flattened(second.grids);
    return (Drawn){concatenate(g->bench.graph, x.value, second.value),
                   .grids =
                       sequences(a.of[0].height + b.of[0].height, a.of[1].height + b.of[1].height)};
}

static Drawn draw_reshape(RandomGraph *g, Drawn x)
{
    size_t first = grid_rows(x.grids.of[0]);
    size_t second = grid_rows(x.grids.of[1]);
    size_t parts = most_rows(x.grids) < 100 ? smaller(width_of(g, x), 4) : 1;
    while (width_of(g, x) % parts != 0)
        parts--;
    size_t joined = draw_from(g, 1, 3);
    while (first * parts % joined != 0 || second * parts % joined != 0)
        joined--;

    return (Drawn){reshape(g->bench.graph, x.value, width_of(g, x) / parts * joined),
                   .grids = sequences(first * parts / joined, second * parts / joined)};
}

void draw_operation(RandomGraph *g)
{
    /* The last two have a state. */
    static Drawn (*const kinds[])(RandomGraph *, Drawn) = {draw_projections,
                                                           draw_projections,
                                                           draw_repeat,
                                                           draw_ternary,
                                                           draw_convolution,
                                                           draw_convolution,
                                                           draw_pool,
                                                           draw_norm,
                                                           draw_group_norm,
                                                           draw_rope,
                                                           draw_attention,
                                                           draw_attention,
                                                           draw_gather,
                                                           draw_concatenation,
                                                           draw_reshape,
                                                           draw_steps,
                                                           draw_causal_convolution,
                                                           draw_delta};

    size_t kind = draw_below(g, COUNT_OF(kinds) - (g->may_keep_rows ? 0 : 2));
    Drawn y = kinds[kind](g, pick(g));
    offer(g, one_in(g, 2) ? draw_steps(g, y) : y);
}
