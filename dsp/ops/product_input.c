#include "ops/product_input.h"

#include <stddef.h>

#include "kernels/rows.h"

#define PADDING UINT32_MAX

enum {
    BYTE_TASK_ROWS = 4
};

ProductInput product_input(const Job *job)
{
    WeightForm form = job->command->product.form;
    for (uint32_t i = 1; i < job->size; i++)
        form.is_precise |= job->command[i].product.form.is_precise;

    ProductInput input = {.job = job, .sweep = &job->command->product.sweep};
    input.weight = weight_layout(input.sweep, &form);
    input.layout = left_layout(&form, &input.weight);
    input.is_words = form.kind == WEIGHT_WORDS;
    input.is_ternary = form.kind == WEIGHT_TERNARY;
    input.reads_pixels = reads_pixels(input.sweep, &input.weight);
    input.across = sweep_side(input.sweep, input.sweep->width);
    return input;
}

/* The first pixel of an output's window. In the padding, these wrap. */
typedef struct {
    uint32_t line, column;
    uint32_t outputs_left; /* in this line of the result */
} Corner;

static Corner corner_of(const ProductInput *input, uint32_t row)
{
    const Sweep *sweep = input->sweep;
    uint32_t y = row / input->across;
    uint32_t x = row - y * input->across;
    uint32_t above = sweep->is_line ? 0 : sweep->padding;
    return (Corner){y * sweep->stride - above, x * sweep->stride - sweep->padding,
                    input->across - x};
}

/* Not past the end of the result's line. */
static inline void advance(const ProductInput *input, Corner *corner, uint32_t outputs)
{
    const Sweep *sweep = input->sweep;
    corner->column += outputs * sweep->stride;
    corner->outputs_left -= outputs;
    if (corner->outputs_left == 0)
        *corner = (Corner){corner->line + sweep->stride, 0 - sweep->padding, input->across};
}

static inline uint32_t pixel_at(const Sweep *sweep, Corner corner, uint32_t tap_y, uint32_t tap_x)
{
    uint32_t line = corner.line + tap_y * sweep->dilation;
    uint32_t column = corner.column + tap_x * sweep->dilation;
    return line < sweep->height && column < sweep->width ? line * sweep->width + column : PADDING;
}

/* How many windows from this one, up to `most`, are dense, in one line and inside the picture. */
static uint32_t whole_windows(const Sweep *sweep, Corner corner, uint32_t most)
{
    if (sweep->dilation > 1 || pixel_at(sweep, corner, 0, 0) == PADDING ||
        pixel_at(sweep, corner, sweep_lines(sweep) - 1, sweep->size - 1) == PADDING)
        return 0;
    return lesser(most, (sweep->width - sweep->size - corner.column) / sweep->stride + 1);
}

static void unfold_at_edge(const Sweep *sweep, const float *pixels, Corner corner, float *window)
{
    uint32_t channels = sweep->channels;
    clear_floats(window, sweep_taps(sweep) * channels);
    for (uint32_t tap_y = 0; tap_y < sweep_lines(sweep); tap_y++) {
        for (uint32_t tap_x = 0; tap_x < sweep->size; tap_x++, window += channels) {
            uint32_t pixel = pixel_at(sweep, corner, tap_y, tap_x);
            if (pixel != PADDING)
                copy_floats(window, pixels + pixel * channels, channels);
        }
    }
}

/* Each window's pixels, one after another. */
static void unfold(const ProductInput *input, Range rows, float *windows, uint32_t stride)
{
    const Sweep sweep = *input->sweep;
    const float *pixels = job_input(input->job, 0);
    uint32_t length = sweep.size * sweep.channels;
    Corner corner = corner_of(input, rows.first);

    for (uint32_t row = 0; row < rows.count;) {
        uint32_t count = whole_windows(&sweep, corner, rows.count - row);
        float *window = windows + row * stride;
        if (count == 0)
            unfold_at_edge(&sweep, pixels, corner, window);

        /* Each line of a window overwrites what passed the end of the one before. */
        for (uint32_t line = 0; count > 0 && line < sweep_lines(&sweep); line++)
            copy_lines(window + line * length, stride,
                       pixels + pixel_at(&sweep, corner, line, 0) * sweep.channels,
                       sweep.stride * sweep.channels, count, length);

        count += count == 0;
        advance(input, &corner, count);
        row += count;
    }
}

static void word_task(const void *context, uint32_t task, uint32_t worker)
{
    const ProductInput *input = context;
    const Job *job = input->job;
    Range rows = piece_of(input->rows, VECTOR_LANES, task);
    uint32_t depth = input->weight.depth;
    uint32_t stride = depth;
    const float *values = job_input(job, 0);

    if (depth > input->sweep->channels) {
        float *windows = (float *)own_work(job, worker);
        stride = window_vectors(&input->weight) * VECTOR_LANES;
        unfold(input, (Range){input->band.first + rows.first, rows.count}, windows, stride);
        values = windows;
    } else {
        values += (input->band.first + rows.first) * depth;
    }

    const LeftLayout *layout = &input->layout;
    WordRows words = {job->shared + rows.first * layout->size, layout->size,
                      layout->size - layout->remainders};
    int32_t *scales = input->scales + rows.first;
    for (uint32_t first = 0; first < depth; first += WORD_BLOCK) {
        Batch batch = {values + first, stride, rows.count, lesser(WORD_BLOCK, depth - first),
                       &job->worst[worker]};
        *(Vector *)scales = quantise_words(&batch, &words, NULL);
        words.codes += LEFT_BLOCK_VECTORS;
        scales += input->scale_stride;
    }
}

static void byte_task(const void *context, uint32_t task, uint32_t worker)
{
    const ProductInput *input = context;
    const Job *job = input->job;
    uint32_t depth = input->weight.depth;
    Range rows = piece_of(input->rows, BYTE_TASK_ROWS, task);
    for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
        (input->is_ternary ? round_whole_row : quantise_byte_row)(
            job_input(job, 0) + (input->band.first + row) * depth, depth, &input->layout,
            job->shared + row * input->layout.size, &job->worst[worker]);
}

void quantise_band(ProductInput *input, Range band)
{
    const Job *job = input->job;
    input->band = band;
    input->rows = input->reads_pixels ? input->sweep->height * input->sweep->width : band.count;
    input->scales = (int32_t *)(job->shared + input->rows * input->layout.size);
    input->scale_stride = padded_to(input->rows, VECTOR_LANES);

    if (input->is_words)
        crew_run(job->machine->crew, units_for(input->rows, VECTOR_LANES), word_task, input);
    else
        crew_run(job->machine->crew, units_for(input->rows, BYTE_TASK_ROWS), byte_task, input);
}

/* The corners of up to a vector of windows. One that is absent lies far outside. */
typedef struct {
    Lanes lines, columns, pixels, offsets;
} Corners;

static void find_corners(const ProductInput *input, const Sweep *sweep, Corner corner,
                         uint32_t count, Corners *corners)
{
    uint32_t row_bytes = input->layout.size * VECTOR_BYTES;
    corners->lines.vector = splat(INT32_MIN);
    corners->columns.vector = corners->pixels.vector = corners->offsets.vector = zeros();
    for (uint32_t row = 0; row < count;) {
        uint32_t run = lesser(count - row, corner.outputs_left);
        uint32_t column = corner.column;
        for (uint32_t end = row + run; row < end; row++, column += sweep->stride) {
            uint32_t pixel = corner.line * sweep->width + column;
            corners->lines.of[row] = (int32_t)corner.line;
            corners->columns.of[row] = (int32_t)column;
            corners->pixels.of[row] = (int32_t)pixel;
            corners->offsets.of[row] = (int32_t)(pixel * row_bytes);
        }
        advance(input, &corner, run);
    }
}

/* All ones where a step along one side of the picture ends inside it. */
INLINE Vector ends_inside(Vector starts, uint32_t step, uint32_t side)
{
    Vector ends = add(starts, splat((int32_t)step));
    Vector is_before = choose(greater(splat((int32_t)side), ends), splat(-1), zeros());
    return choose(greater(zeros(), ends), zeros(), is_before);
}

/* For up to a vector of rows. The padding has a scale of zero, and the first pixel's codes. */
static void list_pixels(const ProductInput *input, Range rows, Vector *offsets, Vector *scales)
{
    const Sweep sweep = *input->sweep;
    Corners corners;
    find_corners(input, &sweep, corner_of(input, rows.first), rows.count, &corners);

    for (uint32_t down = 0; down < sweep_lines(&sweep) * sweep.dilation; down += sweep.dilation) {
        for (uint32_t along = 0; along < sweep.size * sweep.dilation; along += sweep.dilation) {
            Vector inside = bits_and(ends_inside(corners.lines.vector, down, sweep.height),
                                     ends_inside(corners.columns.vector, along, sweep.width));
            uint32_t step = down * sweep.width + along;
            Lanes pixels = {bits_and(add(corners.pixels.vector, splat((int32_t)step)), inside)};
            step *= input->layout.size * VECTOR_BYTES;
            *offsets = bits_and(add(corners.offsets.vector, splat((int32_t)step)), inside);
            offsets += TASK_VECTORS;

            for (uint32_t block = 0; block < input->weight.blocks;
                 block++, scales += TASK_VECTORS) {
                const int32_t *stored = input->scales + block * input->scale_stride;
                Lanes found;
#pragma GCC unroll 32
                for (uint32_t row = 0; row < VECTOR_LANES; row++)
                    found.of[row] = stored[pixels.of[row]];
                *scales = bits_and(found.vector, inside);
            }
        }
    }
}

static void list_own_rows(const ProductInput *input, Range rows, Vector *offsets, Vector *scales)
{
    Lanes own = {zeros()};
    uint32_t row_bytes = input->layout.size * VECTOR_BYTES;
    for (uint32_t row = 0; row < rows.count; row++)
        own.of[row] = (int32_t)((rows.first + row) * row_bytes);
    *offsets = own.vector;

    for (uint32_t block = 0; block < input->weight.blocks; block++)
        scales[block * TASK_VECTORS] =
            *(const Vector *)(input->scales + block * input->scale_stride + rows.first);
}

Lists list_blocks(const ProductInput *input, Range rows, bool is_precise, uint32_t worker,
                  Lanes *exponents)
{
    uint32_t count = input->weight.segments * input->weight.blocks;
    Vector *offsets = own_work(input->job, worker);
    Vector *factors = offsets + input->weight.segments * TASK_VECTORS;
    Vector *remainders = factors + count * TASK_VECTORS;

    for (uint32_t i = 0; i * VECTOR_LANES < rows.count; i++) {
        Range part = piece_of(rows.count, VECTOR_LANES, i);
        part.first += rows.first;
        (input->reads_pixels ? list_pixels : list_own_rows)(input, part, offsets + i, factors + i);
        exponents[i].vector =
            share_block_exponents(factors + i, count, TASK_VECTORS, splat((int32_t)count));

        for (uint32_t at = i; is_precise && at < count * TASK_VECTORS; at += TASK_VECTORS) {
            Vector room = subtract(splat(31), bits_and(factors[at], splat(SCALE_EXPONENT)));
            remainders[at] = add(factors[at], minimum(room, splat(WORD_REMAINDER_BITS)));
        }
    }
    return (Lists){(const int32_t *)offsets, (const int32_t *)factors, (const int32_t *)remainders};
}
