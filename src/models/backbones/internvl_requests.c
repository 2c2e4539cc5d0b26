/* Fills the slots of InternVL's stages. */
#include <string.h>

#include "models/backbones/internvl.h"
#include "nn/positions.h"

static Extent view_extent(const InternVl *vlm)
{
    return (Extent){vlm->config.view_side, vlm->config.view_side};
}

static size_t filler_rows(const InternVl *vlm)
{
    return vlm->has_empty_views ? 1 + vlm->config.view_tokens : 0;
}

void internvl_limit(const InternVl *vlm, size_t pictures, size_t tokens, SlotLimits *limits)
{
    const InternVlConfig *c = &vlm->config;
    size_t rows = larger(tokens, vlm->padded_length);
    limits->host_bytes = resize_room(view_extent(vlm));
    limits->of[vlm->pixels.index] = (Grid){c->view_side, c->view_side};
    limits->of[vlm->pictures.index] = sequence(pictures * c->view_tokens);
    limits->of[vlm->tokens.index] = sequence(tokens);
    limits->of[vlm->text.index] = sequence(tokens);
    limits->of[vlm->order.index] = sequence(rows);
    limits->of[vlm->rotations.index] = sequence(rows);
    limits->of[vlm->visible.index] = sequence(rows);
    limits->of[vlm->last_row.index] = sequence(1);
    limits->of[vlm->new_fillers.index] = sequence(filler_rows(vlm));
    limits->of[vlm->fillers.index] = sequence(filler_rows(vlm));
    limits->of[vlm->places.index] = sequence(vlm->padded_length);
    limits->queued[vlm->camera_stage.index] = pictures;
}

Picture internvl_view(const InternVl *vlm, Easel *easel, const Picture *picture)
{
    Resize resize = {RESIZE_TORCH_ROUNDED, FILTER_BICUBIC, .target = view_extent(vlm)};
    if (vlm->resizes_linearly)
        resize = (Resize){RESIZE_OPENCV_LINEAR, FILTER_BILINEAR, .target = resize.target};
    return picture_resize(easel, picture, resize);
}

void internvl_see(const InternVl *vlm, Runner *runner, const Picture *picture)
{
    Easel easel = runner_easel(runner);
    Picture view = internvl_view(vlm, &easel, picture);
    view.levels = &vlm->levels;
    fill_picture(runner, vlm->pixels, &view, layout_unchanged(&view));
    runner_queue(runner, vlm->camera_stage);
}

size_t internvl_filler_bytes(const InternVl *vlm)
{
    return sizeof(Fillers) + filler_rows(vlm) * vlm->config.text.block.width * sizeof(float);
}

void internvl_make_fillers(const InternVl *vlm, Runner *runner, Fillers *fillers)
{
    if (fillers->is_ready || !vlm->has_empty_views)
        return;

    size_t side = vlm->config.view_side;
    float *pixels = runner_fill(runner, vlm->pixels, (Grid){side, side});
    for (size_t i = 0; pixels && i < side * side * COLOURS; i++)
        pixels[i] = vlm->levels.of[i % COLOURS][0];

    fillers->is_ready = runner_run(runner, vlm->filler_stage);
    if (fillers->is_ready)
        memcpy(fillers->rows, runner_slot(runner, vlm->new_fillers).values,
               internvl_filler_bytes(vlm) - sizeof(Fillers));
}

static bool check_prompt(const InternVl *vlm, InternVlPrompt prompt, Error *error)
{
    size_t marks = 0;
    for (size_t i = 0; i < prompt.count; i++)
        marks += prompt.tokens[i] == vlm->config.picture_token;

    size_t needed = vlm->views * vlm->config.view_tokens;
    if (marks != needed)
        return fail(error, SINEW_BAD_INPUT,
                    "the prompt has %zu of the token " INTERNVL_PICTURE_TOKEN
                    ", but its views need "
                    "%zu; a task may neither hold one nor push one out",
                    marks, needed);
    return vlm->masked == MASKED_DROPPED || prompt.count <= vlm->padded_length ||
           fail(error, SINEW_BAD_INPUT, "the prompt has %zu tokens, but the most is %zu",
                prompt.count, vlm->padded_length);
}

/* The decoder's rows. Those that others see come first, and then any masked ones that attend. */
typedef struct {
    float *order, *rotations, *visible;
    float *places;   /* for each position of a padded prompt, or NULL */
    size_t pictured; /* rows of the filled views */
    size_t unmasked;
} Tables;

static void set_row(const InternVl *vlm, Tables tables, size_t row, size_t source, size_t position,
                    size_t keys)
{
    const LlamaConfig *c = &vlm->config.text;
    tables.order[row] = (float)source;
    tables.visible[2 * row] = 0;
    tables.visible[2 * row + 1] = (float)larger(keys, 1);
    fill_rotations_at((Span){position, 1}, c->block.head_size, c->frequencies,
                      tables.rotations + row * c->block.head_size);
    if (tables.places)
        tables.places[position] = (float)row;
}

static void fill_tables(const InternVl *vlm, InternVlPrompt prompt, Tables tables)
{
    size_t each = vlm->config.view_tokens;
    size_t first_filler = prompt.count + tables.pictured;
    size_t marks = 0, placed = 0, seen = 0, masked = 0;

    for (size_t i = 0; i < (tables.places ? vlm->padded_length : prompt.count); i++) {
        bool is_mark = i < prompt.count && prompt.tokens[i] == vlm->config.picture_token;
        bool is_masked = is_mark ? !prompt.is_filled[marks / each] : i >= prompt.count;
        size_t filler = is_mark ? 1 + marks++ % each : 0;

        if (!is_masked) {
            set_row(vlm, tables, seen, is_mark ? prompt.count + placed++ : i, i, seen + 1);
            seen++;
        } else if (vlm->masked == MASKED_ATTEND) {
            set_row(vlm, tables, tables.unmasked + masked++, first_filler + filler, i, seen);
        } else if (tables.places) {
            tables.places[i] = (float)(tables.unmasked + filler);
        }
    }
}

void internvl_read_prompt(const InternVl *vlm, Runner *runner, InternVlPrompt prompt)
{
    if (!check_prompt(vlm, prompt, runner->error))
        return;

    fill_tokens(runner, vlm->tokens, prompt.tokens, prompt.count);
    runner_queue(runner, vlm->embedding_stage);
    if (vlm->has_empty_views)
        runner_append(runner, vlm->fillers, prompt.fillers->rows, filler_rows(vlm));

    Tables tables = {.pictured = grid_rows(runner_slot(runner, vlm->pictures).grid)};
    tables.unmasked = prompt.count - vlm->views * vlm->config.view_tokens + tables.pictured;
    size_t rows = vlm->masked == MASKED_ATTEND ? vlm->padded_length : tables.unmasked;
    float last_row = (float)(rows - 1);
    runner_fill_row(runner, vlm->last_row, &last_row, 1);

    tables.order = runner_fill(runner, vlm->order, sequence(rows));
    tables.rotations = runner_fill(runner, vlm->rotations, sequence(rows));
    tables.visible = runner_fill(runner, vlm->visible, sequence(rows));
    if (vlm->masked != MASKED_DROPPED)
        tables.places = runner_fill(runner, vlm->places, sequence(vlm->padded_length));
    if (!failed(runner->error))
        fill_tables(vlm, prompt, tables);
}
