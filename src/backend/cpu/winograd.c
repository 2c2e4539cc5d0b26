/* 3 x 3 convolutions by Winograd's F(2,3): 16 products for 2 x 2 pixels in place of 36. A patch of
 * 4 x 4 pixels becomes 16 points, and each point is one matrix product over the channels. The
 * larger F(4,3) would amplify the rounding of i16 too much. */
#include <string.h>

#include "backend/cpu/weights.h"

enum {
    BLOCK_PATCHES = 8 * TILE_ROWS,
    TILE_COLUMNS = MAX_PANELS * PANEL,

    /* A patch's 16 points are read or written together, so they must not share a cache set. */
    POINT_ROWS = BLOCK_PATCHES + 1
};

typedef struct {
    const Job *job;
    Input input;
    size_t patches_across;
    Tiling tiling;
    Panels weights[PATCH_POINTS];
} Winograd;

typedef struct {
    float *zeros;   /* the pixel outside the picture */
    float *discard; /* where pixels outside the output go */
    float *points;  /* [point][patch][channel] in f32; one patch's, on their way to codes, in i16 */
    size_t point_stride;
    Codes codes; /* [point][patch] */
    float *sums; /* [point][patch][TILE_COLUMNS] */
} WinogradScratch;

bool uses_winograd(const Graph *graph, const Node *node)
{
    Window w = node->window;
    return node->op == OP_CONV && !node->is_line && w.size == 3 && w.stride == 1 &&
           w.padding == 1 && w.dilation == 1 && node->channels % LANES == 0 &&
           channels_of(graph, node->inputs[0]) % LANES == 0;
}

enum {
    SUM_STRIDE = BLOCK_PATCHES * TILE_COLUMNS + LANES
};

static WinogradScratch carve_scratch(Carver *carver, const Call *call)
{
    size_t channels = call_input(call, 0).channels;
    bool is_integer = member_arithmetic(call, 0) != IN_F32;

    WinogradScratch scratch = {.point_stride = (is_integer ? 1 : BLOCK_PATCHES) * channels + LANES};
    scratch.zeros = carve(carver, channels, sizeof(float));
    scratch.discard = carve(carver, TILE_COLUMNS, sizeof(float));
    scratch.points = carve(carver, PATCH_POINTS * scratch.point_stride, sizeof(float));
    scratch.sums = carve(carver, PATCH_POINTS * SUM_STRIDE, sizeof(float));
    if (is_integer)
        scratch.codes = carve_codes(carver, PATCH_POINTS * POINT_ROWS, channels);
    return scratch;
}

ScratchSize winograd_scratch_size(const Call *call)
{
    Carver measure = {0};
    carve_scratch(&measure, call);
    return (ScratchSize){0, measure.used};
}

static void transform_patch(const Winograd *winograd, size_t patch, const float *zeros,
                            Target points)
{
    Input input = winograd->input;
    size_t top = patch / winograd->patches_across * 2 - 1;
    size_t left = patch % winograd->patches_across * 2 - 1;

    const float *pixels[PATCH_POINTS];
    for (size_t i = 0; i < PATCH_POINTS; i++) {
        /* Coordinates above or left of the picture wrap around. */
        size_t y = top + i / 4;
        size_t x = left + i % 4;
        bool is_inside = y < input.grid.height && x < input.grid.width;
        pixels[i] = is_inside ? input_from(input, y * input.grid.width + x).values : zeros;
    }
    winograd->job->kernels->winograd_input(input.channels, pixels, points);
}

static void prepare_patches(const Winograd *winograd, Span patches, const WinogradScratch *scratch)
{
    size_t channels = winograd->input.channels;
    bool is_integer = winograd->weights->is_integer;
    const Codes *codes = &scratch->codes;
    memset(scratch->zeros, 0, channels * sizeof(float));

    for (size_t i = 0; i < patches.count; i++) {
        Target points = {scratch->points + (is_integer ? 0 : i * channels), scratch->point_stride};
        transform_patch(winograd, patches.first + i, scratch->zeros, points);
        if (is_integer)
            winograd->job->kernels->quantise(
                &(Quantisation){.rows = PATCH_POINTS,
                                .depth = channels,
                                .source = {points.values, points.stride},
                                .codes = codes->codes + i * codes->stride,
                                .code_stride = POINT_ROWS * codes->stride,
                                .scales = codes->scales + i,
                                .scale_row_stride = POINT_ROWS,
                                .scale_block_stride = codes->capacity});
    }
}

/* The points share one set of codes, so none of them can keep its terms there. */
static Left left_of_point(const Codes *codes, size_t point)
{
    Left left = left_of_codes(codes);
    left.bytes += point * POINT_ROWS * left.stride;
    left.scales += point * POINT_ROWS;
    left.terms = NULL;
    return left;
}

static void multiply_points(const Winograd *winograd, size_t patches, Span group,
                            const WinogradScratch *scratch)
{
    const Panels *weights = winograd->weights;
    for (size_t point = 0; point < PATCH_POINTS; point++) {
        Source floats = {scratch->points, winograd->input.channels};
        Left left;
        if (weights->is_integer) {
            left = left_of_point(&scratch->codes, point);
        } else {
            floats.values += point * scratch->point_stride;
            left = left_of_floats(floats);
        }

        const uint8_t *upcoming = point + 1 < PATCH_POINTS
                                      ? panel_start(&weights[point + 1], group.first)
                                      : panel_start(weights, group.first + group.count);
        Target sums = {scratch->sums + point * SUM_STRIDE, TILE_COLUMNS};
        matmul(winograd->job->kernels,
               &(Matmul){patches, left, &weights[point], group, sums, .upcoming = upcoming});
    }
}

/* Writes the pixels of patches that lie side by side, and runs the steps on them. */
static void write_strip(const Winograd *winograd, Span patches, Span columns, const float *sums,
                        float *discard)
{
    const Job *job = winograd->job;
    Grid grid = job->output.grid;
    size_t top = patches.first / winograd->patches_across * 2;
    size_t left = patches.first % winograd->patches_across * 2;

    for (size_t patch = 0; patch < patches.count; patch++) {
        float *pixels[4];
        for (size_t i = 0; i < COUNT_OF(pixels); i++) {
            size_t y = top + i / 2;
            size_t x = left + 2 * patch + i % 2;
            bool is_inside = y < grid.height && x < grid.width;
            pixels[i] =
                is_inside ? output_from(job, y * grid.width + x).values + columns.first : discard;
        }
        job->kernels->winograd_output(columns.count,
                                      (Source){sums + patch * TILE_COLUMNS, SUM_STRIDE}, pixels);
    }

    for (size_t y = top; y < smaller(top + 2, grid.height); y++) {
        Span rows = {y * grid.width + left, smaller(2 * patches.count, grid.width - left)};
        Target written = output_from(job, rows.first);
        finish_tile(job->call, 0, rows, columns,
                    (Source){written.values + columns.first, written.stride});
    }
}

static void winograd_task(const void *context, size_t task, size_t worker)
{
    const Winograd *winograd = context;
    const Tiling *tiling = &winograd->tiling;
    size_t block = task / tiling->column_parts;
    Span patches = tiling_rows(tiling, block);

    Carver carver = worker_scratch(winograd->job, worker);
    WinogradScratch scratch = carve_scratch(&carver, winograd->job->call);
    if (needs_preparing(winograd->job, worker, block))
        prepare_patches(winograd, patches, &scratch);

    size_t across = winograd->patches_across;
    Span panels = share_of_panels(winograd->weights->count, tiling->column_parts,
                                  task % tiling->column_parts);
    Span group;
    for (size_t index = 0; (group = panel_group(panels, index)).count > 0; index++) {
        multiply_points(winograd, patches.count, group, &scratch);

        Span columns = {group.first * PANEL, group.count * PANEL};
        for (size_t done = 0; done < patches.count;) {
            size_t first = patches.first + done;
            Span strip = {first, smaller(patches.count - done, across - first % across)};
            write_strip(winograd, strip, columns, scratch.sums + done * TILE_COLUMNS,
                        scratch.discard);
            done += strip.count;
        }
    }
}

void run_winograd(const Job *job)
{
    const Call *call = job->call;
    Winograd winograd = {.job = job, .input = call_input(call, 0)};
    for (size_t point = 0; point < PATCH_POINTS; point++)
        winograd.weights[point] = weight_panels(call->cpu, call->graph, job->node,
                                                call->packed[call->members[0].id], point);

    winograd.patches_across = divide_up(job->output.grid.width, 2);
    size_t patches = divide_up(job->output.grid.height, 2) * winograd.patches_across;
    winograd.tiling = plan_tiling(job, patches, BLOCK_PATCHES, winograd.weights->count);

    size_t tasks = winograd.tiling.row_blocks * winograd.tiling.column_parts;
    pool_run(job->pool, tasks, winograd_task, &winograd);
}
