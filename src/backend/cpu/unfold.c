#include "backend/cpu/unfold.h"

#include <string.h>

bool needs_unfolding(const Node *node)
{
    Window window = node->window;
    return node->op == OP_CONV && (window.size > 1 || window.stride > 1 || window.padding > 0);
}

/* Neighbouring taps of one line of a window. Coordinates above or left of the picture wrap around,
 * so one comparison finds all padding. */
typedef struct {
    size_t y, x, count;
} Taps;

/* The same taps of windows that lie side by side, and are all inside the picture or all outside. */
static void copy_taps(const Job *job, Input input, Taps taps, size_t windows, Target target)
{
    size_t columns = taps.count * input.channels;
    if (taps.y >= input.grid.height || taps.x >= input.grid.width) {
        for (size_t i = 0; i < windows; i++)
            memset(target.values + i * target.stride, 0, columns * sizeof(float));
        return;
    }

    Source source = input_from(input, taps.y * input.grid.width + taps.x);
    source.stride *= job->node->window.stride;
    job->kernels->map(&(Map){MAP_COPY, windows, columns, source, .target = target});
}

/* How many windows, from the one that starts at `left`, pass neither side of the picture. */
static size_t windows_inside(Window window, size_t left, size_t width)
{
    size_t reach = (window.size - 1) * window.dilation + 1;
    return left < width && reach <= width - left ? (width - left - reach) / window.stride + 1 : 0;
}

void unfold_windows(const Job *job, Span pixels, float *rows)
{
    Input input = call_input(job->call, 0);
    Window window = job->node->window;
    size_t width = job->output.grid.width;
    size_t lines = window_lines(job->node);
    size_t above = window.padding;
    size_t depth = lines * window.size * input.channels;
    if (job->node->is_line) {
        input.grid = (Grid){1, grid_rows(input.grid)};
        width = job->rows;
        above = 0;
    }

    for (size_t done = 0, windows; done < pixels.count; done += windows) {
        size_t pixel = pixels.first + done;
        size_t top = pixel / width * window.stride - above;
        size_t left = pixel % width * window.stride - window.padding;
        size_t inside = windows_inside(window, left, input.grid.width);
        size_t run = inside > 0 && window.dilation == 1 ? window.size : 1;
        windows = smaller(larger(inside, 1), pixels.count - done);

        Target target = {rows + done * depth, depth};
        for (size_t line = 0; line < lines; line++) {
            for (size_t tap = 0; tap < window.size; tap += run) {
                Taps taps = {top + line * window.dilation, left + tap * window.dilation, run};
                copy_taps(job, input, taps, windows, target);
                target.values += run * input.channels;
            }
        }
    }
}
