/* A canvas is H x W tokens: all the slices, or the overview if there are none. Its tokens share
 * one time, the origin, from which their heights and widths count.
 *
 *     <image>               -1, -1, but not below position 0
 *     the overview          spread evenly over the canvas
 *     </image>              H, W
 *     a slice               its own cells; its two markers have the first and the last
 *     a newline between     the last line of the slices before it, and W
 *     markers and newlines that follow the picture      0, 0
 *
 * Text goes on from the origin + max(H, W) + 1. */
#include "models/languages/minicpm/canvas.h"

#include <math.h>

typedef struct {
    Coordinates *coordinates;
    size_t row, count;
    size_t position; /* of the next text, or the origin of the canvas */
} Pen;

/* A tokenizer that joins markers would leave fewer rows than the plan has. */
static void put_at(Pen *pen, size_t height, size_t width)
{
    if (pen->row < pen->count)
        pen->coordinates[pen->row++] =
            (Coordinates){(uint32_t)pen->position, (uint32_t)height, (uint32_t)width};
}

static void put(Pen *pen, size_t down, size_t across)
{
    put_at(pen, pen->position + down, pen->position + across);
}

static void put_text(Pen *pen, size_t end)
{
    for (; pen->row < end; pen->position++)
        put(pen, 0, 0);
}

/* torch.linspace, rounded. Its floats decide a place that lies halfway between two cells. */
static size_t spread(size_t index, size_t count, size_t cells)
{
    if (count == 1)
        return 0;

    float last = (float)(cells - 1);
    float step = last / (float)(count - 1);
    float place =
        index < count / 2 ? step * (float)index : last - step * (float)(count - 1 - index);
    return (size_t)rintf(place);
}

static void put_overview(Pen *pen, Grid tokens, Grid canvas)
{
    size_t before = larger(pen->position, 1) - 1;
    put_at(pen, before, before);

    for (size_t y = 0; y < tokens.height; y++)
        for (size_t x = 0; x < tokens.width; x++)
            put(pen, spread(y, tokens.height, canvas.height),
                spread(x, tokens.width, canvas.width));
    put(pen, canvas.height, canvas.width);
}

static void put_slice(Pen *pen, Grid tokens, size_t top, size_t left)
{
    put(pen, top, left);
    for (size_t y = 0; y < tokens.height; y++)
        for (size_t x = 0; x < tokens.width; x++)
            put(pen, top + y, left + x);
    put(pen, top + tokens.height - 1, left + tokens.width - 1);
}

static Grid canvas_of(const PicturePlan *plan)
{
    Grid sliced = {plan->slices.height * plan->slice_tokens.height,
                   plan->slices.width * plan->slice_tokens.width};
    return sliced.height > 0 ? sliced : plan->whole_tokens;
}

static void put_views(Pen *pen, const PicturePlan *plan)
{
    Grid canvas = canvas_of(plan);
    Grid slice = plan->slice_tokens;
    put_overview(pen, plan->whole_tokens, canvas);

    for (size_t row = 0; row < plan->slices.height; row++) {
        if (row > 0)
            put(pen, row * slice.height - 1, canvas.width);
        for (size_t column = 0; column < plan->slices.width; column++)
            put_slice(pen, slice, row * slice.height, column * slice.width);
    }
}

static bool is_marker(const int32_t *markers, int32_t token)
{
    for (MarkerKind kind = 0; kind < MARKER_KINDS; kind++)
        if (markers[kind] == token)
            return true;
    return false;
}

/* It comes after the picture's number, which is text. Past the last picture, it is the end. */
static size_t canvas_start(const int32_t *markers, MarkedPrompt prompt, size_t picture)
{
    size_t row =
        picture < prompt.picture_count ? prompt.pictures[picture].rows.first : prompt.count;
    while (row < prompt.count && prompt.tokens[row] != markers[OVERVIEW_START])
        row++;
    return row;
}

/* Upstream's rule for a gap between two frames never applies to pictures: it asks for a gap of
 * only markers, and the first frame has taken those. */
size_t locate_on_canvases(const int32_t *markers, MarkedPrompt prompt, Coordinates *coordinates)
{
    Pen pen = {.coordinates = coordinates, .count = prompt.count};
    for (size_t i = 0; i < prompt.picture_count; i++) {
        const PicturePlan *plan = &prompt.pictures[i].plan;
        put_text(&pen, canvas_start(markers, prompt, i));
        put_views(&pen, plan);

        size_t end = canvas_start(markers, prompt, i + 1);
        while (pen.row < end && is_marker(markers, prompt.tokens[pen.row]))
            put(&pen, 0, 0);

        Grid canvas = canvas_of(plan);
        pen.position += larger(canvas.height, canvas.width) + 1;
    }

    put_text(&pen, prompt.count);
    return pen.position;
}
