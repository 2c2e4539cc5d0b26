#include "cli/plot/plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "cli/plot/curves.h"
#include "cli/plot/lettering.h"
#include "image/resample.h"

enum {
    MARGIN = 20,
    HEADING_HEIGHT = 2 * LINE_HEIGHT + MARGIN,
    VIEW_SIDE = 320,
    ABSENT_HEIGHT = 60,
    CAPTIONS_HEIGHT = 2 * LINE_HEIGHT + MARGIN / 2,
    TALLEST_COLUMN = 800 /* of views, unless the curves are taller */
};

typedef struct {
    const sinew_camera_info *camera;
    const sinew_frame *frame; /* NULL if none was given */
    sinew_frame *view;        /* NULL too if the policy does not look at it */
    Extent shown;
} Tile;

/* Tiles in the policy's order, row by row. */
typedef struct {
    Tile *tiles;
    size_t count, columns;
} Gallery;

/* A small view grows by a whole factor, so that its pixels stay even. */
static Extent shown_extent(const sinew_frame *view)
{
    double scale = (double)VIEW_SIDE / (double)larger(view->width, view->height);
    scale = scale > 1 ? floor(scale) : scale;
    return (Extent){larger((size_t)lround((double)view->width * scale), 1),
                    larger((size_t)lround((double)view->height * scale), 1)};
}

/* Gives the frame and its view to its camera's tile. */
static bool take_view(const Context *context, const sinew_observation *observation, size_t index,
                      const Gallery *gallery)
{
    Error cause;
    sinew_frame *view;
    sinew_status status = sinew_view_create(context->model, observation, index, &view, &cause);
    if (status != SINEW_OK && status != SINEW_UNSUPPORTED)
        return fail(context->error, status, "%s", cause.message);

    const sinew_frame *frame = &observation->frames[index];
    const sinew_camera_info *named = sinew_find_camera(context->model, frame->camera);
    for (Tile *tile = gallery->tiles; tile < gallery->tiles + gallery->count; tile++)
        if (view ? strcmp(view->camera, tile->camera->name) == 0 : named == tile->camera)
            *tile = (Tile){tile->camera, frame, view, view ? shown_extent(view) : tile->shown};
    return true;
}

/* Free the views even after an error. */
static bool fill_gallery(const Context *context, const sinew_observation *observation,
                         Gallery *gallery)
{
    const sinew_model_info *info = context->info;
    Tile *tiles =
        region_allocate(context->region, info->camera_count, sizeof(Tile), context->error);
    if (!tiles)
        return false;

    *gallery = (Gallery){.tiles = tiles, .count = info->camera_count};
    for (size_t i = 0; i < info->camera_count; i++)
        tiles[i] = (Tile){.camera = info->cameras[i], .shown = {VIEW_SIDE, ABSENT_HEIGHT}};
    for (size_t i = 0; i < observation->frame_count; i++)
        if (!take_view(context, observation, i, gallery))
            return false;

    gallery->count = 0;
    for (size_t i = 0; i < info->camera_count; i++)
        if (tiles[i].frame || !info->cameras[i]->is_optional)
            tiles[gallery->count++] = tiles[i];
    return true;
}

static int height_of_rows(const Gallery *gallery, size_t rows)
{
    size_t height = 0;
    for (size_t row = 0; row < rows; row++) {
        size_t tallest = 0;
        for (size_t i = row * gallery->columns;
             i < smaller((row + 1) * gallery->columns, gallery->count); i++)
            tallest = larger(tallest, gallery->tiles[i].shown.height);
        height += tallest + CAPTIONS_HEIGHT;
    }
    return (int)height;
}

/* Takes the fewest columns that fit beside the curves, but no more than make a square. */
static Box arrange(Gallery *gallery, int curves_height)
{
    Box box = {MARGIN, MARGIN + HEADING_HEIGHT, 0, 0};
    while (gallery->columns * gallery->columns < gallery->count) {
        gallery->columns++;
        box.width += VIEW_SIDE + MARGIN;
        box.height = height_of_rows(gallery, divide_up(gallery->count, gallery->columns));
        if (box.height <= curves_height || box.height <= TALLEST_COLUMN)
            break;
    }
    return box;
}

/* Such as "front" for "observation.images.front". */
static const char *short_name(const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot && dot[1] ? dot + 1 : key;
}

static bool draw_tile(Canvas *canvas, int left, int top, const Tile *tile, Error *error)
{
    const sinew_camera_info *camera = tile->camera;
    const char *given = short_name(tile->frame ? tile->frame->camera : camera->name);
    char text[256];
    if (strcmp(given, short_name(camera->name)) == 0)
        snprintf(text, sizeof text, "%s", given);
    else
        snprintf(text, sizeof text, "%s, as %s", given, short_name(camera->name));
    draw_text(canvas, left, top + 2, VIEW_SIDE, text, BOLD_TEXT);

    Box box = {left, top + LINE_HEIGHT, (int)tile->shown.width, (int)tile->shown.height};
    outline_box(canvas, box, RULE);
    const sinew_frame *view = tile->view;
    if (!view || !tile->frame) {
        fill_box(canvas, box, SHADE);
        draw_text(canvas, left + MARGIN, box.top + (box.height - CAPITAL_HEIGHT) / 2, VIEW_SIDE,
                  tile->frame ? "the policy does not look at it" : "no frame was given",
                  (Pen){ALARM, PLAIN_TEXT.width});
        return true;
    }

    snprintf(text, sizeof text, "%zu x %zu, seen as %zu x %zu", tile->frame->width,
             tile->frame->height, view->width, view->height);
    draw_text(canvas, left, box.top + box.height + MARGIN / 3, VIEW_SIDE, text, FAINT_TEXT);

    Picture picture = packed_picture(view->pixels, (Extent){view->width, view->height});
    Filter filter = tile->shown.width >= view->width ? FILTER_NEAREST : FILTER_BICUBIC;
    uint8_t *pixels = resample(NULL, &picture, tile->shown, filter, error);
    if (pixels)
        paste_pixels(canvas, box, pixels);
    free(pixels);
    return !failed(error);
}

static void draw_heading(Canvas *canvas, const Context *context, const char *task)
{
    const sinew_model_info *info = context->info;
    int room = canvas->width - 2 * MARGIN;
    char text[1024];
    snprintf(text, sizeof text, "%s: a chunk of %zu x %zu actions, in the robot's units",
             info->architecture, info->chunk_size, info->action_size);
    draw_text(canvas, MARGIN, MARGIN, room, text, BOLD_TEXT);

    task = task ? task : info->default_task;
    if (info->needs_task && task)
        snprintf(text, sizeof text, "Task: %s", task);
    else
        snprintf(text, sizeof text, "The policy reads no text.");
    draw_text(canvas, MARGIN, MARGIN + LINE_HEIGHT, room, text, PLAIN_TEXT);
    fill_box(canvas, (Box){MARGIN, HEADING_HEIGHT + MARGIN / 4, room, 1}, RULE);
}

static bool draw_plot(Canvas *canvas, const Context *context, Gallery *gallery, const char *task,
                      const float *chunk)
{
    Box curves = room_for_curves(context->info);
    Box views = arrange(gallery, curves.height);
    int height = views.height > curves.height ? views.height : curves.height;
    curves.left = views.left + views.width;
    curves.top = views.top;
    curves.height = height < 2 * curves.height ? height : 2 * curves.height;
    if (!canvas_create(canvas, curves.left + curves.width + MARGIN, views.top + height,
                       context->region, context->error))
        return false;

    draw_heading(canvas, context, task);
    for (size_t i = 0; i < gallery->count; i++) {
        int left = views.left + (int)(i % gallery->columns) * (VIEW_SIDE + MARGIN);
        int top = views.top + height_of_rows(gallery, i / gallery->columns);
        if (!draw_tile(canvas, left, top, &gallery->tiles[i], context->error))
            return false;
    }
    return draw_curves(canvas, curves, context->info, chunk, context->error);
}

bool write_plot(const Context *context, const sinew_observation *observation, const float *chunk,
                const char *path)
{
    Gallery gallery = {0};
    Canvas canvas;
    bool is_written = fill_gallery(context, observation, &gallery) &&
                      draw_plot(&canvas, context, &gallery, observation->task, chunk) &&
                      canvas_save(&canvas, path, context->error);
    for (size_t i = 0; i < gallery.count; i++)
        sinew_view_free(gallery.tiles[i].view);
    return is_written;
}
