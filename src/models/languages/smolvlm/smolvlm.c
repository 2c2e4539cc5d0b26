/* How SmolVLM and SmolVLM2 see. Their decoder is Llama's.
 *
 *     views = the picture's tiles, row by row, and then all of it squeezed into one tile
 *     for each view:  embeddings = connector(shuffle(ViT(view)))      1,024 patches to 64 */
#include "models/languages/smolvlm/smolvlm.h"

#include "models/languages/llama/llama.h"
#include "nn/layers.h"

#define PICTURE_TOKEN "<image>"

typedef struct {
    TileConfig tiles;
    Grid tokens; /* of a view */
    Stage stage;
    Slot pixels;
} SmolTower;

/* ---- Requests ---- */

static PicturePlan plan(const Vision *vision, Extent picture, size_t budget, Error *error)
{
    (void)error;
    const SmolTower *tower = vision->own;
    TileConfig config =
        limit_views(tower->tiles, picture.width, picture.height, budget / vision->view_tokens);
    TilePlan tiles = plan_tiles(&config, picture.width, picture.height);

    Extent tile = {config.tile, config.tile};
    return (PicturePlan){.whole = tile,
                         .slice = tile,
                         .whole_tokens = tower->tokens,
                         .slice_tokens = tower->tokens,
                         .slices = {tiles.rows, tiles.columns},
                         .scaled = tiles.scaled};
}

static void mark_up(const Vision *vision, const PicturePlan *plan, size_t number, Markup *markup)
{
    (void)number;
    for (size_t row = 1; row <= plan->slices.height; row++) {
        for (size_t column = 1; column <= plan->slices.width; column++) {
            mark(markup, 1, AROUND_VIEW_TOKEN "<row_%zu_col_%zu>", row, column);
            mark(markup, vision->view_tokens, PICTURE_TOKEN);
        }
        mark(markup, row < plan->slices.height ? 1 : 2, "\n");
    }

    mark(markup, 1, AROUND_VIEW_TOKEN "<global-img>");
    mark(markup, vision->view_tokens, PICTURE_TOKEN);
    mark(markup, 1, AROUND_VIEW_TOKEN);
}

static void limit(const Vision *vision, size_t view_tokens, SlotLimits *limits)
{
    const SmolTower *tower = vision->own;
    limits->of[tower->pixels.index] = (Grid){tower->tiles.tile, tower->tiles.tile};
    limits->of[vision->embeddings.index] = sequence(view_tokens);
}

static void see(const Vision *vision, Runner *runner, const Picture *view)
{
    const SmolTower *tower = vision->own;
    fill_picture(runner, tower->pixels, view, layout_unchanged(view));
    runner_queue(runner, tower->stage);
}

static Views cut(const Vision *vision, const PlacedPicture *picture, Pool *pool, Error *error)
{
    const SmolTower *tower = vision->own;
    const Picture *source = &picture->source;
    TileConfig config =
        limit_views(tower->tiles, source->width, source->height, plan_views(&picture->plan));

    Tiles tiles;
    tiles_cut(&tiles, pool, &config, source, error);
    return (Views){tiles.global, tiles.grid};
}

static const VisionFamily FAMILY = {
    .plan = plan, .mark_up = mark_up, .limit = limit, .see = see, .cut = cut};

/* ---- The graph ---- */

static Vision build_vision(const LanguageSource *source, const SmolVisionConfig *c, size_t width)
{
    Scope s = scope(source->weights, "model");
    Graph *g = s.graph;
    Json settings = source->folder ? source->config : source->mmproj;

    Grid view = {c->tiles.tile, c->tiles.tile};
    size_t side = vit_grid(&c->tower, view).width;
    size_t across = side / c->shuffle_factor;
    if (across == 0 || side % c->shuffle_factor != 0)
        error_set(settings.error, SINEW_BAD_FILE,
                  "%s: a view is %zu patches across, which the scale factor of %zu does not divide",
                  settings.file, side, c->shuffle_factor);

    Vision vision = {.family = &FAMILY,
                     .view_tokens = across * across,
                     .view_side = c->tiles.tile,
                     .default_budget = USUAL_PICTURE_BUDGET,
                     .most_view_tokens = across * across,
                     .whole_is_last = true};
    vision.token = markup_token(source, PICTURE_TOKEN, json_field(settings, "image_token_id"));
    markup_token(source, AROUND_VIEW_TOKEN, (Json){0});
    fill_scaled_levels(&c->scaling, &vision.levels);

    SmolTower tower = {c->tiles, {across, across}, .pixels = slot_declare(g, "view", COLOURS)};
    vision.embeddings = slot_declare(g, "view embeddings", width);
    tower.stage = stage_begin(g, "tower");
    Value x = tap(g, "pixels", slot_read(g, tower.pixels));
    x = vit(scope(s, "vision_model"), &c->tower, x, bucketed_places(g, &c->tower, view));
    x = pixel_shuffle(g, tap(g, "tower", x), side, c->shuffle_factor);
    x = linear_unbiased(scope(s, "connector.modality_projection.proj"), x, width);
    slot_append(g, vision.embeddings, x);

    vision.own = keep_with_model(source, &tower, sizeof tower);
    return vision;
}

void build_smolvlm(Language *language, const LanguageSource *source)
{
    LlamaConfig text = read_llama_config(source->weights.graph,
                                         json_field(source->config, "text_config"), &LLAMA_FAMILY);
    text.may_tie_head |= json_flag(json_field(source->config, "tie_word_embeddings"), false);

    if (!source->lacks_tower) {
        SmolVisionConfig vision = read_smolvlm_processor(source);
        language->vision = build_vision(source, &vision, text.block.width);
    }
    language->text = build_llama(scope(source->weights, "model.text_model"), &text);
}

Vision build_smolvlm_mmproj(const LanguageSource *source, const TextConfig *text)
{
    SmolVisionConfig config = read_smolvlm_mmproj(source);
    return build_vision(source, &config, text->width);
}
