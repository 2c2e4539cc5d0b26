/*     x = SigLIP's layers(project(patches) + the position table, resized to their grid)
 *     picture tokens = MLP(norm(each square of 2 x 2 patches of x, joined)) */
#include "models/backbones/eagle3_tower.h"

#include <math.h>
#include <string.h>

#include "nn/layers.h"

/* Upstream's processor has these in its code. */
enum {
    LEAST_AREA = 4 * EAGLE3_SIZE_STEP * EAGLE3_SIZE_STEP,
    MOST_AREA = 4096 * EAGLE3_SIZE_STEP * EAGLE3_SIZE_STEP,
    LONGEST_SIDE = 7000,
    MOST_ASPECT = 200
};

static size_t patch_values(const Eagle3Tower *tower)
{
    return COLOURS * tower->vit.patch_size * tower->vit.patch_size;
}

/* ---- The graph ---- */

/* A parameter whose rows are each a grid, with those grids transposed. Upstream orders some inputs
 * otherwise than the graph does, and it is cheaper to reorder their weights once. */
static Value regrouped(Scope s, const char *name, Shape shape, Grid grid)
{
    size_t width = grid_rows(grid);
    float *values = parameter_copy(s, name, shape);
    float *stored = graph_floats(s.graph, 1, width);
    if (!values || !stored)
        return NO_VALUE;

    size_t rows = shape_elements(shape) / width;
    for (float *row = values; row < values + rows * width; row += width) {
        memcpy(stored, row, width * sizeof *row);
        for (size_t i = 0; i < width; i++)
            row[i % grid.width * grid.height + i / grid.width] = stored[i];
    }
    return constant_floats(s.graph, values, rows, width);
}

/* Upstream's patch has each pixel's colours together. */
static Value embed_patches(const Eagle3Tower *tower, Scope s, Value patches)
{
    size_t inputs = patch_values(tower);
    Grid stored = {inputs / COLOURS, COLOURS};
    Value kernel = regrouped(s, "weight", SHAPE(tower->vit.width, inputs), stored);
    return biased(s, project(s.graph, patches, kernel));
}

/* Upstream's square has each channel's patches together. */
static Value connect(const Eagle3Tower *tower, Scope s, Value squares, size_t width)
{
    Graph *g = s.graph;
    Grid stored = {tower->vit.width, tower->merge * tower->merge};
    size_t inputs = grid_rows(stored);
    Value gain = regrouped(s, "0.weight", SHAPE(inputs), stored);
    Value shift = regrouped(s, "0.bias", SHAPE(inputs), stored);

    Value x = normalise(g, squares, gain, shift, EAGLE_CONNECTOR_EPSILON, true);
    x = project(g, x, regrouped(s, "1.weight", SHAPE(width, inputs), stored));
    return finish_eagle_connector(s, biased(scope(s, "1"), x));
}

Eagle3Tower build_eagle3_tower(Scope s, const Eagle *eagle, const Levels *levels)
{
    Graph *g = s.graph;
    Scope model = scope(s, "vision_model.vision_model");
    const VitConfig *vit = &eagle->config.tower;
    Eagle3Tower tower = {*vit, eagle->config.shuffle_factor, .levels = levels};
    tower.position_table = parameter_copy(model, "embeddings.position_embedding.weight",
                                          SHAPE(vit->side * vit->side, vit->width));
    tower.patches = slot_declare(g, "patches", patch_values(&tower));
    tower.positions = slot_declare(g, "patch positions", vit->width);
    tower.squares = slot_declare(g, "squares of patches", tower.merge * tower.merge);

    tower.stage = stage_begin(g, "camera");
    Value x = tap(g, "patches", slot_read(g, tower.patches));
    x = embed_patches(&tower, scope(model, "embeddings.patch_embedding"), x);
    x = siglip_finish(model, vit, 0, add(g, x, slot_read(g, tower.positions)));
    x = gather(g, tap(g, "tower", x), slot_read(g, tower.squares));
    slot_append(g, eagle->prompt,
                connect(&tower, scope(s, "mlp1"), x, eagle->config.text.block.width));
    ignore_parameters(model, "head.");
    return tower;
}

/* ---- Sizes ---- */

static size_t in_steps(double side, double (*rounded)(double))
{
    return EAGLE3_SIZE_STEP * (size_t)fmax(rounded(side / EAGLE3_SIZE_STEP), 1);
}

Extent eagle3_fit(Extent picture, Error *error)
{
    double width = (double)picture.width;
    double height = (double)picture.height;
    if (fmax(width, height) > MOST_ASPECT * fmin(width, height))
        error_set(error, SINEW_BAD_INPUT,
                  "a picture is %zu x %zu, but one side may be at most %d times the other",
                  picture.width, picture.height, MOST_ASPECT);

    Extent fitted = {smaller(in_steps(width, rint), LONGEST_SIDE),
                     smaller(in_steps(height, rint), LONGEST_SIDE)};
    size_t area = fitted.width * fitted.height;
    if (area > MOST_AREA) {
        double excess = sqrt((double)area / MOST_AREA);
        return (Extent){in_steps((double)fitted.width / excess, floor),
                        in_steps((double)fitted.height / excess, floor)};
    }

    double lack = sqrt(LEAST_AREA / fmax(width * height, 1));
    return area >= LEAST_AREA
               ? fitted
               : (Extent){in_steps(width * lack, ceil), in_steps(height * lack, ceil)};
}

size_t eagle3_tokens_of(const Eagle3Tower *tower, Extent fitted)
{
    size_t side = tower->merge * tower->vit.patch_size;
    return (fitted.width / side) * (fitted.height / side);
}

void eagle3_tower_limit(const Eagle3Tower *tower, size_t pictures, size_t tokens,
                        SlotLimits *limits)
{
    Grid patches = sequence(size_product(tokens, tower->merge * tower->merge));
    limits->of[tower->patches.index] = patches;
    limits->of[tower->positions.index] = patches;
    limits->of[tower->squares.index] = sequence(tokens);
    limits->queued[tower->stage.index] = pictures;
}

/* ---- Requests ---- */

/* The part of a side of the position table that one patch blends, under an antialiased bilinear
 * resize: a triangle that is at least one cell to either side. */
typedef struct {
    Span cells;
    double centre, reach, total;
} Blend;

static double weight_of(const Blend *blend, size_t cell)
{
    return fmax(1 - fabs((double)cell + 0.5 - blend->centre) / blend->reach, 0) / blend->total;
}

static Blend blend_at(size_t patch, size_t patches, size_t side)
{
    double ratio = (double)side / (double)patches;
    Blend blend = {.centre = ratio * ((double)patch + 0.5), .reach = fmax(ratio, 1), .total = 1};
    size_t first = (size_t)fmax(blend.centre - blend.reach + 0.5, 0);
    size_t end = smaller((size_t)(blend.centre + blend.reach + 0.5), side);
    blend.cells = (Span){first, end - first};

    double total = 0;
    for (size_t cell = first; cell < end; cell++)
        total += weight_of(&blend, cell);
    blend.total = total;
    return blend;
}

typedef struct {
    const Eagle3Tower *tower;
    const Picture *picture;
    Grid grid; /* of patches */
    float *patches, *positions;
} Sight;

/* Each request does this again, as copying a kept table would take a quarter as long, and the
 * tower takes thousands of times longer than either. */
static void blend_position(const Sight *sight, Cell patch, float *restrict row)
{
    const VitConfig *vit = &sight->tower->vit;
    Blend down = blend_at(patch.y, sight->grid.height, vit->side);
    Blend across = blend_at(patch.x, sight->grid.width, vit->side);
    memset(row, 0, vit->width * sizeof *row);

    for (size_t y = down.cells.first; y < down.cells.first + down.cells.count; y++) {
        for (size_t x = across.cells.first; x < across.cells.first + across.cells.count; x++) {
            const float *cell = sight->tower->position_table + (y * vit->side + x) * vit->width;
            float share = (float)(weight_of(&down, y) * weight_of(&across, x));
            for (size_t channel = 0; channel < vit->width; channel++)
                row[channel] += share * cell[channel];
        }
    }
}

static void fill_line(const void *context, size_t line, size_t worker)
{
    (void)worker;
    const Sight *sight = context;
    const Eagle3Tower *tower = sight->tower;
    size_t side = tower->vit.patch_size;

    for (size_t column = 0; column < sight->grid.width; column++) {
        size_t row = line * sight->grid.width + column;
        blend_position(sight, (Cell){line, column}, sight->positions + row * tower->vit.width);

        Picture p = picture_crop(sight->picture, column * side, line * side, (Extent){side, side});
        float *values = sight->patches + row * patch_values(tower);
        for (size_t colour = 0; colour < COLOURS; colour++) {
            const uint8_t *plane = p.bytes + p.colour_offsets[colour];
            for (size_t y = 0; y < side; y++)
                for (size_t x = 0; x < side; x++)
                    *values++ =
                        tower->levels->of[colour][plane[y * p.line_step + x * p.pixel_step]];
        }
    }
}

size_t eagle3_see(const Eagle3Tower *tower, Runner *runner, const Picture *fitted)
{
    size_t side = tower->vit.patch_size;
    size_t tokens = eagle3_tokens_of(tower, (Extent){fitted->width, fitted->height});
    Sight sight = {tower, fitted, .grid = {fitted->height / side, fitted->width / side}};
    sight.patches = runner_fill(runner, tower->patches, sequence(grid_rows(sight.grid)));
    sight.positions = runner_fill(runner, tower->positions, sequence(grid_rows(sight.grid)));
    float *squares = runner_fill(runner, tower->squares, sequence(tokens));
    if (failed(runner->error))
        return 0;

    fill_squares(sight.grid, tower->merge, squares);
    pool_run(runner->workspace.pool, sight.grid.height, fill_line, &sight);
    runner_queue(runner, tower->stage);
    return tokens;
}
