/* How MiniCPM-V 4.6 and 4.7 see. Their decoder is Qwen3.5's.
 *
 *     views = an overview of the picture, and then its slices, row by row
 *     for each view:
 *         x = SigLIP's early layers(patches + their nearest cells of the position table)
 *         x = x + attention(x) within each 2 x 2 window
 *         x = MLP(a window's rows, joined) + their mean          1,024 patches to 256
 *         x = SigLIP's other layers(x)
 *         embeddings = MLP(a 2 x 2 square's rows, joined)        256 to 64
 *
 * The "4x" mode leaves out the two steps on windows. Only their positions tell 4.7 from 4.6. */
#include "models/languages/minicpm/minicpm.h"

#include "models/languages/minicpm/config.h"
#include "models/languages/qwen35/qwen35.h"
#include "nn/layers.h"

#define MERGER_EPSILON 1e-6f /* whatever the config says */

typedef struct {
    MiniCpmConfig config;
    Stage stage;
    Slot patches; /* one below the other, as a picture, so that its shape does not vary */
    Slot cells, windows, visible, squares;
} Tower;

/* ---- The graph ---- */

typedef struct {
    float epsilon;
    size_t hidden, outputs;
    MapOp activation;
} Merger;

static Value merge(Scope s, Merger merger, Value joined)
{
    Value h = layer_norm(scope(s, "pre_norm"), joined, merger.epsilon);
    h = activate(s.graph, merger.activation, linear(scope(s, "linear_1"), h, merger.hidden));
    return linear(scope(s, "linear_2"), h, merger.outputs);
}

/* With a window's rows next to each other, attention passes over the keys that are far from them.
 */
static Value merge_windows(Scope s, const Tower *tower, Value x)
{
    Graph *g = s.graph;
    const VitConfig *c = &tower->config.tower;
    x = gather(g, x, slot_read(g, tower->windows));
    x = siglip_attend(s, c, x, slot_read(g, tower->visible));
    Value joined = reshape(g, x, MERGED_ROWS * c->width);

    Merger merger = {c->epsilon, MERGED_ROWS * c->hidden, c->width, MAP_GELU_TANH};
    Value mean = mean_of_parts(g, joined, c->width);
    return tap(g, "merged", add(g, merge(s, merger, joined), mean));
}

static void build_tower(Tower *tower, Scope body, Slot embeddings, size_t width)
{
    Graph *g = body.graph;
    Scope s = scope(body, "vision_tower");
    const MiniCpmConfig *c = &tower->config;
    tower->patches = slot_declare(g, "patches", COLOURS);
    tower->cells = slot_declare(g, "position cells", 1);
    tower->windows = slot_declare(g, "patches by window", 1);
    tower->visible = slot_declare(g, "window ranges", 2);
    tower->squares = slot_declare(g, "squares of patches", MERGED_ROWS);

    tower->stage = stage_begin(g, "tower");
    Value x = tap(g, "pixels", slot_read(g, tower->patches));
    x = siglip_embed(s, &c->tower, x, slot_read(g, tower->cells));
    x = siglip_layers(s, &c->tower, (Span){0, c->early_layers}, x);
    if (c->merges_windows)
        x = merge_windows(scope(s, "vit_merger"), tower, x);
    else
        ignore_parameters(s, "vit_merger.");
    x = tap(g, "tower", siglip_finish(s, &c->tower, c->early_layers, x));

    Merger merger = {MERGER_EPSILON, MERGED_ROWS * c->tower.width, width, MAP_GELU};
    x = gather(g, x, slot_read(g, tower->squares));
    slot_append(g, embeddings, merge(scope(body, "merger.mlp.0"), merger, x));
}

/* ---- Requests ---- */

static PicturePlan plan(const Vision *vision, Extent picture, size_t budget, Error *error)
{
    (void)error;
    const Tower *tower = vision->own;
    return plan_slices(tower->config.slicing, picture, budget);
}

static void mark_view(Markup *markup, const char *tag, Grid tokens)
{
    mark(markup, 1, "<%s>", tag);
    mark(markup, grid_rows(tokens), MINICPM_PICTURE_TOKEN);
    mark(markup, 1, "</%s>", tag);
}

static void mark_up(const Vision *vision, const PicturePlan *plan, size_t number, Markup *markup)
{
    const Tower *tower = vision->own;
    if (tower->config.numbers_pictures)
        mark(markup, 1, "<image_id>%zu</image_id>", number);
    mark_view(markup, "image", plan->whole_tokens);

    for (size_t row = 0; row < plan->slices.height; row++) {
        if (row > 0)
            mark(markup, 1, "\n");
        for (size_t column = 0; column < plan->slices.width; column++)
            mark_view(markup, "slice", plan->slice_tokens);
    }
}

static void limit(const Vision *vision, size_t view_tokens, SlotLimits *limits)
{
    const Tower *tower = vision->own;
    size_t side = tower->config.tower.patch_size;
    size_t across = tower->config.slicing.token_side / side;
    size_t patches = size_product(view_tokens, across * across);

    limits->of[tower->patches.index] = (Grid){size_product(patches, side), side};
    limits->of[tower->cells.index] = sequence(patches);
    limits->of[tower->windows.index] = sequence(patches);
    limits->of[tower->visible.index] = sequence(patches);
    limits->of[tower->squares.index] = sequence(view_tokens);
    limits->of[vision->embeddings.index] = sequence(view_tokens);
}

static void fill_patches(const Tower *tower, Runner *runner, const Picture *view, Grid grid)
{
    const VitConfig *c = &tower->config.tower;
    size_t side = c->patch_size;
    float *pixels = runner_fill(runner, tower->patches, (Grid){grid_rows(grid) * side, side});
    float *cells = runner_fill(runner, tower->cells, sequence(grid_rows(grid)));

    for (size_t i = 0; pixels && cells && i < grid_rows(grid); i++) {
        size_t y = i / grid.width;
        size_t x = i % grid.width;
        size_t cell = y * c->side / grid.height * c->side + x * c->side / grid.width;
        cells[i] = (float)cell;

        draw_patch(view, side, (Cell){y, x}, pixels + i * side * side * COLOURS);
    }
}

static void fill_windows(const Tower *tower, Runner *runner, Grid grid)
{
    float *windows = runner_fill(runner, tower->windows, sequence(grid_rows(grid)));
    float *visible = runner_fill(runner, tower->visible, sequence(grid_rows(grid)));
    if (!windows || !visible)
        return;

    fill_squares(grid, MERGED_SIDE, windows);
    for (size_t row = 0; row < grid_rows(grid); row++) {
        size_t first = row - row % MERGED_ROWS;
        visible[2 * row] = (float)first;
        visible[2 * row + 1] = (float)(first + MERGED_ROWS);
    }
}

static void see(const Vision *vision, Runner *runner, const Picture *view)
{
    const Tower *tower = vision->own;
    Grid grid = vit_grid(&tower->config.tower, (Grid){view->height, view->width});
    fill_patches(tower, runner, view, grid);
    if (tower->config.merges_windows) {
        fill_windows(tower, runner, grid);
        grid = (Grid){grid.height / MERGED_SIDE, grid.width / MERGED_SIDE};
    }

    float *squares = runner_fill(runner, tower->squares, sequence(grid_rows(grid) / MERGED_ROWS));
    if (squares)
        fill_squares(grid, MERGED_SIDE, squares);
    runner_queue(runner, tower->stage);
}

static size_t locate(const Vision *vision, MarkedPrompt prompt, Coordinates *coordinates)
{
    const Tower *tower = vision->own;
    return locate_on_canvases(tower->config.markers, prompt, coordinates);
}

static const VisionFamily PLAIN = {.plan = plan, .mark_up = mark_up, .limit = limit, .see = see};
static const VisionFamily ON_CANVAS = {
    .plan = plan, .mark_up = mark_up, .limit = limit, .see = see, .locate = locate};

/* ---- Loading ---- */

static Vision build_vision(const LanguageSource *source, const MiniCpmConfig *c, size_t width)
{
    PicturePlan square = plan_slices(c->slicing, (Extent){1, 1}, SIZE_MAX);
    Vision vision = {.family = c->has_canvas ? &ON_CANVAS : &PLAIN,
                     .view_tokens = plan_tokens(&square),
                     .view_side = square.whole.width,
                     .default_budget = USUAL_PICTURE_BUDGET,
                     .most_view_tokens =
                         smaller(most_view_tokens(c->slicing), USUAL_PICTURE_BUDGET),
                     .token = c->token,
                     .filter = c->filter};
    fill_scaled_levels(&c->scaling, &vision.levels);

    Tower tower = {.config = *c};
    vision.embeddings = slot_declare(source->weights.graph, "view embeddings", width);
    build_tower(&tower, scope(source->weights, "model"), vision.embeddings, width);
    vision.own = keep_with_model(source, &tower, sizeof tower);
    return vision;
}

void build_minicpm_folder(Language *language, const LanguageSource *source)
{
    if (source->lacks_tower) {
        language->text = build_qwen35_within(source);
        return;
    }

    MiniCpmConfig config = read_minicpm_folder(source);
    language->text = build_qwen35_within(source);
    language->vision = build_vision(source, &config, language->text.config.width);
}

Vision build_minicpm_mmproj(const LanguageSource *source, const TextConfig *text)
{
    MiniCpmConfig config = read_minicpm_mmproj(source);
    return build_vision(source, &config, text->width);
}
