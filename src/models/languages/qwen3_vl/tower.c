/* Qwen3-VL's tower.
 *
 *     x = project(patches) + the position table, stretched over them
 *     for each layer:  x = block(x), turned by each patch's line and column
 *     embeddings = merger(x);  deepstack k = merger k(x after an earlier layer)
 *
 * A merger makes one token of a square of 2 x 2 patches, so the patches go square by square. */
#include "models/languages/qwen3_vl/tower.h"

#include "models/shared/decoders.h"
#include "nn/layers.h"

static const VitNames NAMES = {.layers = "blocks",
                               .attention_norm = "norm1",
                               .mlp_norm = "norm2",
                               .fused_heads = "attn.qkv",
                               .output = "attn.proj",
                               .mlp_in = "mlp.linear_fc1",
                               .mlp_out = "mlp.linear_fc2"};

static size_t head_size(const QwenTowerConfig *c)
{
    return c->vit.width / c->vit.heads;
}

static size_t patch_values(const QwenTowerConfig *c)
{
    return COLOURS * c->vit.patch_size * c->vit.patch_size;
}

/* ---- The graph ---- */

/* A still picture is every frame that the kernel spans, so the frames' weights add up. */
static const float *sum_two_kernels(Scope s, const QwenTowerConfig *c)
{
    Shape shape = SHAPE(c->vit.width, COLOURS, c->vit.patch_size, c->vit.patch_size);
    float *kernel = parameter_copy(s, "weight", shape);
    const float *second = parameter_copy(s, "weight.1", shape);
    for (size_t i = 0; kernel && second && i < shape_elements(shape); i++)
        kernel[i] += second[i];
    return kernel;
}

static const float *sum_frames(Scope s, const QwenTowerConfig *c)
{
    size_t side = c->vit.patch_size;
    size_t area = side * side;
    float *kernel =
        parameter_copy(s, "weight", SHAPE(c->vit.width, COLOURS, c->frames, side, side));

    for (size_t plane = 0; kernel && plane < c->vit.width * COLOURS; plane++) {
        for (size_t pixel = 0; pixel < area; pixel++) {
            float sum = 0;
            for (size_t frame = 0; frame < c->frames; frame++)
                sum += kernel[(plane * c->frames + frame) * area + pixel];
            kernel[plane * area + pixel] = sum;
        }
    }
    return kernel;
}

static Value still_kernel(Scope s, const QwenTowerConfig *c)
{
    const float *kernel = c->is_mmproj ? sum_two_kernels(s, c) : sum_frames(s, c);
    return constant_floats(s.graph, kernel, c->vit.width, patch_values(c));
}

static Scope deepstack_merger(Scope s, const QwenTowerConfig *c, size_t k)
{
    return scope(s, "deepstack_merger_list.%zu", c->is_mmproj ? c->deepstack[k] : k);
}

static Value merger_mlp(Scope s, const QwenTowerConfig *c, Value joined)
{
    Value h = linear(scope(s, "linear_fc1"), joined, channels_of(s.graph, joined));
    return linear(scope(s, "linear_fc2"), activate(s.graph, MAP_GELU, h), c->output_width);
}

static void declare_slots(QwenTower *tower, Graph *g, size_t decoder_layers)
{
    const QwenTowerConfig *c = &tower->config;
    tower->patches = slot_declare(g, "patches", patch_values(c));
    tower->positions = slot_declare(g, "patch positions", c->vit.width);
    tower->rotations = slot_declare(g, "patch rotations", head_size(c));
    tower->squares = slot_declare(g, "squares of patches", c->merge * c->merge);
    tower->embeddings = slot_declare(g, "picture embeddings", c->output_width);

    for (size_t k = 0; k < smaller(c->deepstack_count, decoder_layers); k++)
        if (c->deepstack[k] < c->vit.layers)
            tower->deepstack[tower->deepstack_count++] =
                slot_declare(g, "deepstack", c->output_width);
}

static void make_tables(QwenTower *tower, Scope s)
{
    const VitConfig *vit = &tower->config.vit;
    fill_scaled_levels(&tower->processor.scaling, &tower->levels);
    tower->position_table =
        parameter_copy(s, "pos_embed.weight", SHAPE(vit->side * vit->side, vit->width));

    size_t half = head_size(&tower->config) / 2;
    float *frequencies = rope_frequencies(s.graph, half, tower->config.rope_base);

    /* transformers has had both names. */
    prefer_stored_frequencies(scope(s, "rotary_pos_emb"), half, frequencies);
    prefer_stored_frequencies(scope(s, "rotary_emb"), half, frequencies);
    tower->frequencies = frequencies;
}

void build_qwen_tower(QwenTower *tower, Scope s, const QwenTowerConfig *config,
                      const QwenProcessor *processor, size_t decoder_layers)
{
    Graph *g = s.graph;
    const QwenTowerConfig *c = config;
    *tower = (QwenTower){.config = *config, .processor = *processor};
    declare_slots(tower, g, decoder_layers);
    make_tables(tower, s);

    tower->stage = stage_begin(g, "tower");
    Scope embed = scope(s, "patch_embed.proj");
    Value x = tap(g, "patches", slot_read(g, tower->patches));
    x = biased(embed, project(g, x, still_kernel(embed, c)));
    x = add(g, x, slot_read(g, tower->positions));
    Value rotations = slot_read(g, tower->rotations);
    Value squares = slot_read(g, tower->squares);

    size_t next = 0;
    for (size_t k = 0; k < tower->deepstack_count; k++) {
        x = vit_layers(s, &c->vit, &NAMES, (Span){next, c->deepstack[k] + 1 - next}, x, rotations);
        next = c->deepstack[k] + 1;

        Scope merger = deepstack_merger(s, c, k);
        Value joined = layer_norm(scope(merger, "norm"), gather(g, x, squares), c->vit.epsilon);
        slot_append(g, tower->deepstack[k], merger_mlp(merger, c, joined));
    }
    for (size_t k = tower->deepstack_count; k < c->deepstack_count; k++)
        ignore_parameters(deepstack_merger(s, c, k), "");

    x = vit_layers(s, &c->vit, &NAMES, (Span){next, c->vit.layers - next}, x, rotations);
    x = layer_norm(scope(s, "merger.norm"), tap(g, "tower", x), c->vit.epsilon);
    slot_append(g, tower->embeddings, merger_mlp(scope(s, "merger"), c, gather(g, x, squares)));
}

/* ---- Requests ---- */

void qwen_tower_limit(const QwenTower *tower, size_t pictures, size_t tokens, SlotLimits *limits)
{
    Grid patches = sequence(size_product(tokens, tower->config.merge * tower->config.merge));
    limits->of[tower->patches.index] = patches;
    limits->of[tower->positions.index] = patches;
    limits->of[tower->rotations.index] = patches;
    limits->of[tower->squares.index] = sequence(tokens);

    Grid all = sequence(size_product(pictures, tokens));
    limits->of[tower->embeddings.index] = all;
    for (size_t k = 0; k < tower->deepstack_count; k++)
        limits->of[tower->deepstack[k].index] = all;
    limits->queued[tower->stage.index] = pictures;
}

typedef struct {
    const QwenTower *tower;
    const Picture *picture;
    Grid grid; /* of patches */
    float *patches, *positions, *rotations, *squares;
} Sight;

static void copy_patch(const Sight *sight, Cell cell, float *target)
{
    const QwenTower *tower = sight->tower;
    const PixelScaling *scaling = &tower->processor.scaling;
    const Picture *p = sight->picture;
    size_t side = tower->config.vit.patch_size;

    for (size_t colour = 0; colour < COLOURS; colour++) {
        for (size_t y = cell.y * side; y < (cell.y + 1) * side; y++) {
            for (size_t x = cell.x * side; x < (cell.x + 1) * side; x++) {
                size_t at = y * p->line_step + x * p->pixel_step + p->colour_offsets[colour];
                *target++ =
                    p->bytes ? tower->levels.of[colour][p->bytes[at]]
                             : (p->floats[at] - scaling->mean[colour]) / scaling->deviation[colour];
            }
        }
    }
}

static void fill_square(const void *context, size_t token, size_t worker)
{
    (void)worker;
    const Sight *sight = context;
    const QwenTower *tower = sight->tower;
    const QwenTowerConfig *c = &tower->config;
    size_t across = sight->grid.width / c->merge;

    for (size_t i = 0; i < c->merge * c->merge; i++) {
        size_t row = token * c->merge * c->merge + i;
        Cell cell = {token / across * c->merge + i / c->merge,
                     token % across * c->merge + i % c->merge};

        sight->squares[row] = (float)row;
        copy_patch(sight, cell, sight->patches + row * patch_values(c));
        fill_stretched_position(tower->position_table, c->vit.side, c->vit.width, sight->grid, cell,
                                sight->positions + row * c->vit.width);
        fill_cell_rotations(cell, head_size(c), tower->frequencies,
                            sight->rotations + row * head_size(c));
    }
}

Grid qwen_see(const QwenTower *tower, Runner *runner, const Picture *fitted)
{
    size_t merge = tower->config.merge;
    size_t side = tower->processor.token_side;
    Grid tokens = {fitted->height / side, fitted->width / side};

    Sight sight = {tower, fitted, .grid = {tokens.height * merge, tokens.width * merge}};
    Grid rows = sequence(grid_rows(sight.grid));
    sight.patches = runner_fill(runner, tower->patches, rows);
    sight.positions = runner_fill(runner, tower->positions, rows);
    sight.rotations = runner_fill(runner, tower->rotations, rows);
    sight.squares = runner_fill(runner, tower->squares, sequence(grid_rows(tokens)));
    if (failed(runner->error))
        return (Grid){0, 0};

    pool_run(runner->workspace.pool, grid_rows(tokens), fill_square, &sight);
    runner_queue(runner, tower->stage);
    return tokens;
}
