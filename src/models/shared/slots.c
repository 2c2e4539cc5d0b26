#include "models/shared/slots.h"

void fill_tokens(Runner *runner, Slot slot, const int32_t *tokens, size_t count)
{
    float *ids = runner_fill(runner, slot, sequence(count));
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = (float)tokens[i];
}

void fill_rope_table(Runner *runner, Slot slot, Span positions, const float *frequencies)
{
    size_t head_size = runner->program->graph->slots[slot.index].channels;
    float *table = runner_fill(runner, slot, sequence(positions.count));
    if (table)
        fill_rotations_at(positions, head_size, frequencies, table);
}

void fill_causal_ranges(Runner *runner, Slot slot, Span positions, size_t open)
{
    float *visible = runner_fill(runner, slot, sequence(positions.count));
    for (size_t row = 0; visible && row < positions.count; row++) {
        visible[2 * row] = 0;
        visible[2 * row + 1] = (float)larger(positions.first + row + 1, open);
    }
}

Easel runner_easel(const Runner *runner)
{
    return (Easel){runner->workspace.pool, runner->host, runner->limits.host_bytes, runner->error};
}

void fill_picture(Runner *runner, Slot slot, const Picture *picture, Layout layout)
{
    float *canvas = runner_fill(runner, slot, (Grid){layout.canvas_height, layout.canvas_width});
    if (canvas)
        picture_draw(runner->workspace.pool, picture, &layout, canvas);
}

void draw_patch(const Picture *picture, size_t side, Cell cell, float *pixels)
{
    Picture patch = picture_crop(picture, cell.x * side, cell.y * side, (Extent){side, side});
    Layout layout = layout_unchanged(&patch);
    picture_draw(NULL, &patch, &layout, pixels);
}
