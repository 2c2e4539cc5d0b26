#include "runtime/self_test_graph.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"

/* Large enough that the cost of a call does not decide which device is faster. */
enum {
    SIDE = 40,
    COLOUR_COUNT = 3,
    PATCH_CHANNELS = 32,
    TOKENS = 28,
    VOCABULARY = 64,
    ROWS = SIDE / 4 * (SIDE / 4) + TOKENS,
    WIDTH = 256,
    HEAD_SIZE = 64,
    TAPS = 4,
    HALF_OF_2_TO_MINUS_10 = 0x1400
};

static const TensorSet NO_TENSORS = {0};

static void fill_random(uint64_t *random, float *values, size_t count, double spread)
{
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)((2 * next_uniform(random) - 1) * spread);
}

static Value random_constant(TestGraph *test, size_t rows, size_t channels, double spread)
{
    float *values = graph_floats(test->graph, rows, channels);
    fill_random(&test->random, values, rows * channels, spread);
    return constant_floats(test->graph, values, rows, channels);
}

static Value random_weight(TestGraph *test, size_t outputs, size_t depth)
{
    return random_constant(test, outputs, depth, sqrt(3 / (double)depth));
}

static Value random_projection(TestGraph *test, Value x)
{
    return project(test->graph, x, random_weight(test, WIDTH, WIDTH));
}

/* Where a piece of a quantised type keeps its halves. Any bytes will do for the rest. */
typedef struct {
    ElementType type;
    Span halves;
} Quantised;

static Value quantised_weight(TestGraph *test, Quantised kind)
{
    Graph *g = test->graph;
    size_t size = element_bytes(kind.type, WIDTH * WIDTH);
    size_t piece = element_bytes(kind.type, element_piece(kind.type));
    uint8_t *bytes = region_allocate(&g->region, size, 1, g->error);

    const uint16_t half = HALF_OF_2_TO_MINUS_10;
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = (uint8_t)(next_uniform(&test->random) * UINT8_MAX);
    for (size_t first = kind.halves.first; bytes && first < size; first += piece)
        for (size_t i = 0; i < kind.halves.count; i++)
            memcpy(bytes + first + i * sizeof half, &half, sizeof half);
    return constant(g, matrix_dense(kind.type, bytes, WIDTH, WIDTH));
}

static Value embed(TestGraph *test)
{
    Graph *g = test->graph;
    Value filters = random_weight(test, PATCH_CHANNELS, 9 * COLOUR_COUNT);
    Value x = convolve(g, slot_read(g, test->pixels), filters, (Window){3, 2, 1, 1});
    x = max_pool(g, activate(g, MAP_RELU, x), (Window){3, 2, 1, 1});
    Value gains = random_constant(test, 1, PATCH_CHANNELS, 1);
    x = clip(g, activate(g, MAP_MISH, normalise_groups(g, x, gains, gains, 1e-5f, 2)), -1, 2);
    x = convolve(g, x, random_weight(test, WIDTH, 9 * PATCH_CHANNELS), (Window){3, 1, 1, 1});

    Value table = random_constant(test, VOCABULARY, WIDTH, 1);
    Value halves = reshape(g, gather(g, table, slot_read(g, test->tokens)), WIDTH / 2);
    return concatenate(g, x, reshape(g, halves, WIDTH));
}

static Value causal_ranges(Graph *g)
{
    float *ranges = graph_floats(g, ROWS, 2);
    for (size_t row = 0; ranges && row < ROWS; row++)
        ranges[2 * row + 1] = (float)(row + 1);
    return constant_floats(g, ranges, ROWS, 2);
}

static Value block(TestGraph *test, Value x, bool is_decoder)
{
    Graph *g = test->graph;
    Value gains = random_constant(test, 1, WIDTH, 1);
    Value bias = is_decoder ? NO_VALUE : random_constant(test, 1, WIDTH, 1);
    Value h = normalise(g, x, gains, bias, 1e-5f, !is_decoder);

    Value table = random_constant(test, ROWS, HEAD_SIZE, 1);
    Value q = rope(g, random_projection(test, h), table, PAIR_HALVES);
    Value k = rope(g, random_projection(test, h), table, PAIR_NEIGHBOURS);
    Value v = random_projection(test, h);
    if (is_decoder)
        k = v = cache_append(g, k, v, HEAD_SIZE);
    h = attention(g, q, k, v, is_decoder ? causal_ranges(g) : NO_VALUE, HEAD_SIZE);

    Value gate = activate(g, is_decoder ? MAP_SILU : MAP_GELU, random_projection(test, x));
    return add(g, activate(g, MAP_GELU_TANH, h), multiply(g, gate, x));
}

/* A recurrence's results are small, so they are scaled up to count. */
static Value recurrence(TestGraph *test, Value x)
{
    const DeltaHeads heads = {1, 2, HEAD_SIZE, HEAD_SIZE, false};
    Graph *g = test->graph;
    Value gates = project(g, x, random_weight(test, 2 * heads.value_heads, WIDTH));
    Value strengths = take_channels(g, gates, (Span){0, heads.value_heads});
    Value paces = take_channels(g, gates, (Span){heads.value_heads, heads.value_heads});

    Value h =
        rope_part(g, x, random_constant(test, ROWS, HEAD_SIZE / 4, 1), PAIR_HALVES, HEAD_SIZE);
    h = activate(g, MAP_TANH, convolve_causally(g, h, random_constant(test, TAPS, WIDTH, 1)));
    h = gated_delta(g, h, strengths, paces, constant_filled(g, 1, heads.value_heads, -0.1f), heads);
    h = project(g, scale(g, h, HEAD_SIZE / 2.0F), random_weight(test, WIDTH, WIDTH / 2));
    return multiply(g, activate(g, MAP_SIGMOID, h), x);
}

static Slot declare(TestGraph *test, size_t channels, Grid limit)
{
    Slot slot = slot_declare(test->graph, "self-test", channels);
    test->limits.of[slot.index] = limit;
    return slot;
}

static Slot result_of(TestGraph *test, Value x)
{
    Slot slot = declare(test, WIDTH, sequence(ROWS));
    slot_append(test->graph, slot, x);
    return slot;
}

TestGraph test_graph_build(Error *error)
{
    static const Quantised kinds[TEST_I8_RESULTS - 1] = {{ELEMENT_Q8_0, {0, 1}},
                                                         {ELEMENT_Q4_0, {0, 1}},
                                                         {ELEMENT_Q4_K, {0, 2}},
                                                         {ELEMENT_Q6_K, {208, 1}}};
    TestGraph test = {.graph = graph_create(&NO_TENSORS, error), .limits = {.cache_rows = ROWS}};
    if (!test.graph)
        return test;

    test.pixels = declare(&test, COLOUR_COUNT, (Grid){SIDE, SIDE});
    test.tokens = declare(&test, 1, sequence(TOKENS));
    test.stage = stage_begin(test.graph, "self-test");
    Value x = recurrence(&test, block(&test, block(&test, embed(&test), false), true));
    test.i16_result = result_of(&test, x);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        test.i8_results[i] =
            result_of(&test, project(test.graph, x, quantised_weight(&test, kinds[i])));
    test.i8_results[COUNT_OF(kinds)] =
        result_of(&test, project_ternary(test.graph, x, random_weight(&test, WIDTH, WIDTH), 0));

    if (failed(error)) {
        graph_free(test.graph);
        test.graph = NULL;
    }
    return test;
}

void test_graph_fill(const TestGraph *test, Runner *runner, uint64_t seed)
{
    float *pixels = runner_fill(runner, test->pixels, (Grid){SIDE, SIDE});
    fill_random(&seed, pixels, SIDE * SIDE * COLOUR_COUNT, 1);

    float *tokens = runner_fill(runner, test->tokens, sequence(TOKENS));
    for (size_t i = 0; tokens && i < TOKENS; i++)
        tokens[i] = (float)(int)(next_uniform(&seed) * (VOCABULARY - 1));
}
