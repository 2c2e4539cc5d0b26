/* Qwen3-VL as a language model: its tower, and Qwen3's decoder with deepstack and M-RoPE.
 *
 * A picture is one view, of nearly its own shape. All of its tokens have one time, and their lines
 * and columns count on from that. The text after it goes on from the largest of those. */
#include "models/languages/qwen3_vl/qwen3_vl.h"

#include "models/languages/llama/llama.h"
#include "models/languages/qwen3_vl/tower.h"

enum {
    USUAL_TOKENS_ACROSS = 16
};

/* ---- Requests ---- */

static PicturePlan plan(const Vision *vision, Extent picture, size_t budget, Error *error)
{
    const QwenTower *tower = vision->own;
    size_t side = tower->processor.token_side;
    Extent fitted = qwen_fit_within(&tower->processor, picture, budget, error);
    return (PicturePlan){.whole = fitted,
                         .whole_tokens = {fitted.height / side, fitted.width / side}};
}

static void mark_up(const Vision *vision, const PicturePlan *plan, size_t number, Markup *markup)
{
    (void)vision;
    (void)number;
    mark(markup, plan_tokens(plan), QWEN_PICTURE_TOKEN);
}

static void limit(const Vision *vision, size_t view_tokens, SlotLimits *limits)
{
    qwen_tower_limit(vision->own, 1, view_tokens, limits);
}

static void see(const Vision *vision, Runner *runner, const Picture *view)
{
    qwen_see(vision->own, runner, view);
}

static size_t locate(const Vision *vision, MarkedPrompt prompt, Coordinates *coordinates)
{
    (void)vision;
    size_t position = 0;
    size_t next = 0;
    for (size_t row = 0; row < prompt.count;) {
        bool is_picture = next < prompt.picture_count && prompt.pictures[next].rows.first == row;
        Grid grid = is_picture ? prompt.pictures[next++].plan.whole_tokens : sequence(1);
        for (size_t i = 0; i < grid_rows(grid); i++)
            coordinates[row++] = cell_coordinates(position, (Cell){i / grid.width, i % grid.width});
        position += larger(grid.height, grid.width);
    }
    return position;
}

static const VisionFamily FAMILY = {
    .plan = plan, .mark_up = mark_up, .limit = limit, .see = see, .locate = locate};

/* ---- The graph ---- */

Vision qwen_vision(const LanguageSource *source, Scope s, const QwenTowerConfig *config,
                   const QwenProcessor *processor, size_t decoder_layers)
{
    QwenTower tower;
    build_qwen_tower(&tower, s, config, processor, decoder_layers);

    size_t side = USUAL_TOKENS_ACROSS * processor->token_side;
    Extent usual = qwen_fit_within(processor, (Extent){side, side}, USUAL_PICTURE_BUDGET,
                                   source->config.error);
    Extent largest = {MAX_RESAMPLED_SIDE, MAX_RESAMPLED_SIDE};
    Vision vision = {
        .family = &FAMILY,
        .own = keep_with_model(source, &tower, sizeof tower),
        .view_tokens = qwen_tokens_of(processor, usual),
        .view_side = usual.width,
        .default_budget = USUAL_PICTURE_BUDGET,
        .most_view_tokens = smaller(qwen_most_tokens(processor, largest), USUAL_PICTURE_BUDGET),
        .token =
            markup_token(source, QWEN_PICTURE_TOKEN, json_field(source->config, "image_token_id")),
        .filter = processor->filter,
        .levels = tower.levels,
        .embeddings = tower.embeddings,
        .deepstack_count = tower.deepstack_count};
    for (size_t k = 0; k < tower.deepstack_count; k++)
        vision.deepstack[k] = tower.deepstack[k];
    return vision;
}

static Vision folder_vision(const LanguageSource *source, Scope s, const QwenTowerConfig *config,
                            size_t decoder_layers)
{
    ProcessorFiles files;
    open_processor_files(&files, source->folder, source->config.error);
    QwenProcessor processor = read_qwen_processor(files.settings, config);
    close_processor_files(&files);
    return qwen_vision(source, s, config, &processor, decoder_layers);
}

Vision build_qwen_vision(const LanguageSource *source, Scope visual, const TextConfig *text)
{
    QwenTowerConfig config = read_qwen_tower(source->config, text->width);
    config.deepstack_count = 0;
    return folder_vision(source, visual, &config, 0);
}

void build_qwen_vl(Language *language, const LanguageSource *source)
{
    Scope body = scope(source->weights, "model.language_model");
    QwenVlConfig c = read_qwen_vl_config(body.graph, source->config);
    if (!source->lacks_tower)
        language->vision =
            folder_vision(source, scope(source->weights, "model.visual"), &c.tower, c.text.layers);

    c.text.deepstack_count = language->vision.deepstack_count;
    prefer_stored_frequencies(scope(body, "rotary_emb"), c.text.block.head_size,
                              c.text.frequencies);
    language->text = build_llama(body, &c.text);
}
