/* Gemma 4's tower. Its blocks are the decoder's, with bounds around each projection.
 *
 *     view = the picture, scaled up or down to the area of the budget's tokens
 *     x = projection(patches of 2 view - 1) + table[0][column] + table[1][line]
 *     for each layer:  x = block(x), where half of a head turns with the column, half with the line
 *     x = sqrt(width) mean of each 3 x 3 patches, then perhaps (x - bias) scale
 *     embeddings = projection(norm(x))
 *
 * Upstream pads the patches to the budget and masks the padding, which is left out here. */
#include "models/languages/gemma4/tower.h"

#include <math.h>

#include "models/languages/gemma4/gemma4.h"
#include "models/shared/decoders.h"
#include "nn/layers.h"
#include "nn/vit.h"

#define OPENING_TOKEN "<|image>"
#define CLOSING_TOKEN "<image|>"

typedef struct {
    Stage stage;
    Slot pixels; /* a picture that is one patch wide, so that any view fits the same limit */
    Slot columns, lines, half_rotations, rotations; /* a row for each patch */
    Slot pooled;                                    /* each token's patches */
    size_t patch_size, pool_size, table_rows, half_head;
    const float *frequencies;
} Sight;

static Value within_bounds(Scope s, const char *least, const char *most, Value x)
{
    float low = parameter_bound(s, least);
    return clip(s.graph, x, low, parameter_bound(s, most));
}

static Value wrapped_linear(Scope s, Value x, size_t outputs)
{
    return linear_unbiased(scope(s, "linear"), x, outputs);
}

static Value clipped_linear(Scope s, Value x, size_t outputs)
{
    x = wrapped_linear(s, within_bounds(s, "input_min", "input_max", x), outputs);
    return within_bounds(s, "output_min", "output_max", x);
}

/* A folder's weight holds each pixel's colours together, and an mmproj's is a convolution's. */
static Value patch_filters(Scope s, const Gemma4Tower *c)
{
    size_t width = c->block.width;
    size_t taps = c->patch_size * c->patch_size;
    if (parameter_shape(s, "weight").rank > 2)
        return parameter(s, "weight", SHAPE(width, COLOURS, c->patch_size, c->patch_size));

    const float *stored = parameter_copy(s, "weight", SHAPE(width, taps * COLOURS));
    float *filters = graph_floats(s.graph, width, taps * COLOURS);
    for (size_t first = 0; filters && first < width * taps * COLOURS; first += taps * COLOURS)
        for (size_t i = 0; i < taps * COLOURS; i++)
            filters[first + i % COLOURS * taps + i / COLOURS] = stored[first + i];
    return constant_floats(s.graph, filters, width, taps * COLOURS);
}

static Value embed_patches(Scope s, const Gemma4Tower *c, const Sight *sight)
{
    Graph *g = s.graph;
    Value pixels = tap(g, "pixels", slot_read(g, sight->pixels));
    Value x = convolve(g, pixels, patch_filters(scope(s, "input_proj"), c),
                       (Window){c->patch_size, c->patch_size, 0, 1});

    Shape shape = SHAPE(2, c->table_rows, c->block.width);
    Value across = parameter_layer(s, "position_embedding_table", shape, 0);
    Value down = parameter_layer(s, "position_embedding_table", shape, 1);
    across = gather(g, across, slot_read(g, sight->columns));
    return add(g, x, add(g, across, gather(g, down, slot_read(g, sight->lines))));
}

static Value encode(Scope s, const Gemma4Tower *c, const Sight *sight)
{
    Graph *g = s.graph;
    DecoderConfig block = c->block;
    block.project = c->clips ? clipped_linear : wrapped_linear;
    Positions positions = {.rotations = slot_read(g, sight->rotations)};
    positions.half_rotations = slot_read(g, sight->half_rotations);

    Value x = embed_patches(scope(s, "patch_embedder"), c, sight);
    for (size_t layer = 0; layer < c->layers; layer++) {
        KeyValues own = {0};
        x = decoder_block(scope(s, "encoder.layers.%zu", layer), &block, x, positions, &own);
    }

    x = mean_of_parts(g, gather(g, x, slot_read(g, sight->pooled)), block.width);
    x = scale(g, x, sqrtf((float)block.width));
    if (!c->standardises)
        return x;

    x = add(g, x, scale(g, parameter(s, "std_bias", SHAPE(block.width)), -1));
    return multiply(g, x, parameter(s, "std_scale", SHAPE(block.width)));
}

/* A side too short for one token gets one, and the other as many as the aspect and budget allow. */
static Grid fit_tokens(Extent picture, size_t token_side, size_t budget)
{
    double side = (double)token_side;
    double factor = sqrt((double)budget * side * side / (double)(picture.width * picture.height));
    Grid tokens = {(size_t)(factor * (double)picture.height / side),
                   (size_t)(factor * (double)picture.width / side)};
    if (tokens.height == 0)
        return (Grid){1, smaller(picture.width / picture.height, budget)};
    if (tokens.width == 0)
        return (Grid){smaller(picture.height / picture.width, budget), 1};
    return tokens;
}

static PicturePlan plan(const Vision *vision, Extent picture, size_t budget, Error *error)
{
    (void)error;
    const Sight *sight = vision->own;
    size_t side = sight->patch_size * sight->pool_size;
    if (budget == SIZE_MAX)
        budget = vision->default_budget;
    budget = smaller(larger(budget, GEMMA4_LEAST_BUDGET), GEMMA4_MOST_BUDGET);
    Grid tokens = fit_tokens(picture, side, budget);
    return (PicturePlan){.whole = {tokens.width * side, tokens.height * side},
                         .whole_tokens = tokens};
}

static void mark_up(const Vision *vision, const PicturePlan *picture, size_t number, Markup *markup)
{
    (void)vision;
    (void)number;
    mark(markup, 1, OPENING_TOKEN);
    mark(markup, plan_tokens(picture), GEMMA4_PICTURE_TOKEN);
    mark(markup, 1, CLOSING_TOKEN);
}

static void limit(const Vision *vision, size_t view_tokens, SlotLimits *limits)
{
    const Sight *sight = vision->own;
    size_t patches = view_tokens * sight->pool_size * sight->pool_size;
    limits->of[sight->pixels.index] = (Grid){patches * sight->patch_size, sight->patch_size};
    limits->of[sight->columns.index] = sequence(patches);
    limits->of[sight->lines.index] = sequence(patches);
    limits->of[sight->half_rotations.index] = sequence(patches);
    limits->of[sight->rotations.index] = sequence(patches);
    limits->of[sight->pooled.index] = sequence(view_tokens);
    limits->of[vision->embeddings.index] = sequence(view_tokens);
}

/* Both halves of a head turn with the line, and then the first goes on from there to the column. */
static void fill_turns(const Sight *sight, Cell cell, float *both, float *first)
{
    size_t pairs = sight->half_head / 2;
    fill_rotations_at((Span){cell.y, 1}, sight->half_head, sight->frequencies, both);
    fill_rotations_at((Span){cell.x, 1}, sight->half_head, sight->frequencies, first);
    for (size_t i = 0; i < pairs; i++) {
        float cosine = first[i] * both[i] + first[pairs + i] * both[pairs + i];
        first[pairs + i] = first[pairs + i] * both[i] - first[i] * both[pairs + i];
        first[i] = cosine;
    }
}

static void see(const Vision *vision, Runner *runner, const Picture *view)
{
    const Sight *sight = vision->own;
    size_t size = sight->patch_size;
    size_t pool = sight->pool_size;
    size_t across = view->width / size;
    size_t count = view->height / size * across;
    if (larger(across, count / across) > sight->table_rows)
        error_set(runner->error, SINEW_BAD_INPUT,
                  "a picture has %zu x %zu patches, but the tower's position_embedding_size is %zu",
                  across, count / across, sight->table_rows);

    float *pixels = runner_fill(runner, sight->pixels, (Grid){count * size, size});
    float *columns = runner_fill(runner, sight->columns, sequence(count));
    float *lines = runner_fill(runner, sight->lines, sequence(count));
    float *both = runner_fill(runner, sight->half_rotations, sequence(count));
    float *first = runner_fill(runner, sight->rotations, sequence(count));
    float *pooled = runner_fill(runner, sight->pooled, sequence(count / (pool * pool)));
    if (failed(runner->error))
        return;

    for (size_t i = 0; i < count; i++) {
        Cell cell = {i / across, i % across};
        draw_patch(view, size, cell, pixels + i * size * size * COLOURS);

        fill_turns(sight, cell, both + i * sight->half_head, first + i * sight->half_head);
        columns[i] = (float)cell.x;
        lines[i] = (float)cell.y;
    }
    fill_squares((Grid){count / across, across}, pool, pooled);
    runner_queue(runner, sight->stage);
}

static const VisionFamily FAMILY = {.plan = plan, .mark_up = mark_up, .limit = limit, .see = see};

static Sight declare_sight(Graph *g, const Gemma4Tower *c)
{
    Sight sight = {.patch_size = c->patch_size,
                   .pool_size = c->pool_size,
                   .table_rows = c->table_rows,
                   .half_head = c->block.head_size / 2};
    sight.frequencies = rope_frequencies(g, sight.half_head, c->rope_base);

    sight.pixels = slot_declare(g, "view", COLOURS);
    sight.columns = slot_declare(g, "patch columns", 1);
    sight.lines = slot_declare(g, "patch lines", 1);
    sight.half_rotations = slot_declare(g, "line rotations", sight.half_head);
    sight.rotations = slot_declare(g, "column rotations", sight.half_head);
    sight.pooled = slot_declare(g, "pooled patches", c->pool_size * c->pool_size);
    sight.stage = stage_begin(g, "tower");
    return sight;
}

Vision build_gemma4_vision(const LanguageSource *source, const Gemma4Tower *tower, size_t width)
{
    const Gemma4Tower *c = tower;
    Scope model = scope(source->weights, "model");
    Graph *g = model.graph;
    size_t across = (size_t)sqrt((double)c->budget);
    Vision vision = {.family = &FAMILY,
                     .view_tokens = across * across,
                     .view_side = across * c->pool_size * c->patch_size,
                     .default_budget = c->budget,
                     .most_view_tokens = c->budget,
                     .filter = c->filter};

    Json declared = json_field(source->config, "image_token_id");
    vision.token = markup_token(source, GEMMA4_PICTURE_TOKEN, declared);
    markup_token(source, OPENING_TOKEN, json_field(source->config, "boi_token_id"));
    markup_token(source, CLOSING_TOKEN, json_field(source->config, "eoi_token_id"));

    fill_scaled_levels(&c->scaling, &vision.levels);
    for (size_t colour = 0; colour < COLOURS; colour++)
        for (size_t byte = 0; byte < BYTE_LEVELS; byte++)
            vision.levels.of[colour][byte] = 2 * (vision.levels.of[colour][byte] - 0.5f);

    Sight sight = declare_sight(g, c);
    vision.own = keep_with_model(source, &sight, sizeof sight);
    vision.embeddings = slot_declare(g, "view embeddings", width);

    Value x = tap(g, "tower", encode(scope(model, "vision_tower"), c, &sight));
    x = plain_rms_norm(g, x, c->block.width, c->block.epsilon);
    x = linear_unbiased(scope(model, "embed_vision.embedding_projection"), x, width);
    slot_append(g, vision.embeddings, x);
    return vision;
}
