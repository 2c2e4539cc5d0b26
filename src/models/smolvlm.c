/* How SmolVLM and SmolVLM2 see. Their decoder is Llama's.
 *
 *     views = the picture's tiles, row by row, and then all of it squeezed into one tile
 *     for each view:  embeddings = connector(shuffle(ViT(view)))      1,024 patches to 64 */
#include "models/smolvlm.h"

#include <stdio.h>
#include <string.h>

#include "nn/layers.h"

Vision build_smolvlm_vision(const LanguageSource *source, const SmolVisionConfig *config,
                            size_t width)
{
    const SmolVisionConfig *c = config;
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

    Vision vision = {.view_tokens = across * across, .tiles = c->tiles};
    int32_t around;
    if (!tokenizer_find(source->tokenizer, PICTURE_TOKEN, &vision.token) ||
        !tokenizer_find(source->tokenizer, AROUND_VIEW_TOKEN, &around))
        error_set(settings.error, SINEW_BAD_FILE,
                  "%s does not match the language model, whose tokenizer lacks SmolVLM's tokens "
                  "for pictures",
                  settings.file);
    fill_scaled_levels(&c->scaling, &vision.levels);

    vision.pixels = slot_declare(g, "view", COLOURS);
    vision.embeddings = slot_declare(g, "view embeddings", width);
    vision.stage = stage_begin(g, "tower");
    Value x = tap(g, "pixels", slot_read(g, vision.pixels));
    x = vit(scope(s, "vision_model"), &c->tower, x, bucketed_places(g, &c->tower, view));
    x = pixel_shuffle(g, tap(g, "tower", x), side, c->shuffle_factor);
    x = linear_unbiased(scope(s, "connector.modality_projection.proj"), x, width);
    slot_append(g, vision.embeddings, x);
    return vision;
}

void vision_limit(const Vision *vision, SlotLimits *limits)
{
    limits->of[vision->pixels.index] = (Grid){vision->tiles.tile, vision->tiles.tile};
    limits->of[vision->embeddings.index] = sequence(vision->view_tokens);
}

static char *mark_view(const Vision *vision, char *end)
{
    for (size_t i = 0; i < vision->view_tokens; i++)
        end = stpcpy(end, PICTURE_TOKEN);
    return end;
}

char *vision_markup(const Vision *vision, const TilePlan *plan, Error *error)
{
    const size_t most_tag_bytes = 128;
    size_t view_bytes = vision->view_tokens * strlen(PICTURE_TOKEN) + most_tag_bytes;
    char *text = allocate(tile_plan_views(plan), view_bytes, error);
    if (!text)
        return NULL;

    char *end = text;
    for (size_t row = 1; row <= plan->rows; row++) {
        for (size_t column = 1; column <= plan->columns; column++) {
            end +=
                snprintf(end, most_tag_bytes, AROUND_VIEW_TOKEN "<row_%zu_col_%zu>", row, column);
            end = mark_view(vision, end);
        }
        end = stpcpy(end, row < plan->rows ? "\n" : "\n\n");
    }

    end = stpcpy(end, AROUND_VIEW_TOKEN "<global-img>");
    stpcpy(mark_view(vision, end), AROUND_VIEW_TOKEN);
    return text;
}

const float *vision_see(const Vision *vision, Runner *runner, Picture view)
{
    view.levels = &vision->levels;
    fill_picture(runner, vision->pixels, &view, layout_unchanged(&view));
    runner_empty(runner, vision->embeddings);
    return runner_run(runner, vision->stage) ? runner_slot(runner, vision->embeddings).values
                                             : NULL;
}
