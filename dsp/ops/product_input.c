#include "ops/product_input.h"

#include <stddef.h>

#include "kernels/rows.h"

#define PADDING UINT32_MAX

enum {
    BLOCK_VECTORS = 2 * WORD_BLOCK / VECTOR_BYTES,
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
    return (Corner){y * sweep->stride - sweep->padding, x * sweep->stride - sweep->padding,
                    input->across - x};
}

static inline void advance(const ProductInput *input, Corner *corner)
{
    const Sweep *sweep = input->sweep;
    corner->column += sweep->stride;
    if (--corner->outputs_left == 0)
        *corner = (Corner){corner->line + sweep->stride, 0 - sweep->padding, input->across};
}

static inline uint32_t pixel_at(const Sweep *sweep, Corner corner, uint32_t tap_y, uint32_t tap_x)
{
    uint32_t line = corner.line + tap_y * sweep->dilation;
    uint32_t column = corner.column + tap_x * sweep->dilation;
    return line < sweep->height && column < sweep->width ? line * sweep->width + column : PADDING;
}

/* The window's first pixel, or PADDING if any of it is outside the picture. */
static inline uint32_t whole_window(const Sweep *sweep, Corner corner)
{
    bool ends_inside = pixel_at(sweep, corner, sweep->size - 1, sweep->size - 1) != PADDING;
    return ends_inside ? pixel_at(sweep, corner, 0, 0) : PADDING;
}

/* A window's pixels, one after another. */
static inline void unfold(const Sweep *sweep, const float *pixels, Corner corner, float *window)
{
    uint32_t channels = sweep->channels;
    uint32_t length = sweep->size * channels;
    uint32_t first = whole_window(sweep, corner);
    if (first != PADDING && sweep->dilation == 1) {
        copy_lines(window, length, pixels + first * channels, sweep->width * channels, sweep->size);
        return;
    }

    clear_floats(window, sweep->size * length);
    for (uint32_t tap_y = 0; tap_y < sweep->size; tap_y++) {
        for (uint32_t tap_x = 0; tap_x < sweep->size; tap_x++, window += channels) {
            uint32_t pixel = pixel_at(sweep, corner, tap_y, tap_x);
            if (pixel != PADDING)
                copy_floats(window, pixels + pixel * channels, channels);
        }
    }
}

static void word_task(const void *context, uint32_t task, uint32_t worker)
{
    const ProductInput *input = context;
    const Job *job = input->job;
    const Sweep sweep = *input->sweep;
    Range rows = piece_of(input->rows, VECTOR_LANES, task);
    uint32_t depth = input->weight.depth;
    uint32_t stride = depth;
    const float *values = job_input(job, 0);

    if (depth > sweep.channels) {
        float *windows = (float *)own_work(job, worker);
        stride = window_vectors(&input->weight) * VECTOR_LANES;
        Corner corner = corner_of(input, input->band.first + rows.first);
        for (uint32_t row = 0; row < rows.count; row++, advance(input, &corner))
            unfold(&sweep, values, corner, windows + row * stride);
        values = windows;
    } else {
        values += (input->band.first + rows.first) * depth;
    }

    const LeftLayout *layout = &input->layout;
    WordRows words = {job->shared + rows.first * layout->size, layout->size,
                      layout->size - layout->remainders};
    uint32_t *scales = input->scales + rows.first;
    for (uint32_t first = 0; first < depth; first += WORD_BLOCK) {
        Batch batch = {values + first, stride, rows.count, lesser(WORD_BLOCK, depth - first),
                       &job->worst[worker]};
        *(Vector *)scales = quantise_words(&batch, &words, NULL);
        words.codes += BLOCK_VECTORS;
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
        quantise_byte_row(job_input(job, 0) + (input->band.first + row) * depth, depth,
                          &input->layout, job->shared + row * input->layout.size,
                          &job->worst[worker]);
}

void quantise_band(ProductInput *input, Range band)
{
    const Job *job = input->job;
    input->band = band;
    input->rows = input->reads_pixels ? input->sweep->height * input->sweep->width : band.count;
    input->scales = (uint32_t *)(job->shared + input->rows * input->layout.size);
    input->scale_stride = padded_to(input->rows, VECTOR_LANES);

    if (input->is_words)
        crew_run(job->machine->crew, units_for(input->rows, VECTOR_LANES), word_task, input);
    else
        crew_run(job->machine->crew, units_for(input->rows, BYTE_TASK_ROWS), byte_task, input);
}

/* Where a block is, from those of its window's first pixel. */
typedef struct {
    uint32_t codes, scale;
} Offsets;

static void list_pattern(const ProductInput *input, Offsets *pattern)
{
    const Sweep *sweep = input->sweep;
    uint32_t side = input->reads_pixels ? sweep->size : 1;
    for (uint32_t tap_y = 0; tap_y < side; tap_y++) {
        for (uint32_t tap_x = 0; tap_x < side; tap_x++) {
            uint32_t pixel = (tap_y * sweep->width + tap_x) * sweep->dilation;
            for (uint32_t block = 0; block < input->weight.blocks; block++)
                *pattern++ = (Offsets){pixel * input->layout.size + block * BLOCK_VECTORS,
                                       pixel + block * input->scale_stride};
        }
    }
}

/* The padding has a scale of zero, and any codes. */
static void list_at_edge(const ProductInput *input, Corner corner, LeftBlock *list)
{
    for (uint32_t tap_y = 0; tap_y < input->sweep->size; tap_y++) {
        for (uint32_t tap_x = 0; tap_x < input->sweep->size; tap_x++) {
            uint32_t pixel = pixel_at(input->sweep, corner, tap_y, tap_x);
            const Vector *codes =
                input->job->shared + (pixel == PADDING ? 0 : pixel) * input->layout.size;
            for (uint32_t block = 0; block < input->weight.blocks; block++, list += TILE_HEIGHT)
                *list = (LeftBlock){
                    codes + block * BLOCK_VECTORS,
                    pixel == PADDING ? 0 : input->scales[pixel + block * input->scale_stride]};
        }
    }
}

void list_blocks(const ProductInput *input, Range rows, bool is_precise, LeftBlock *lists,
                 int32_t *exponents)
{
    const Sweep sweep = *input->sweep;
    uint32_t size = tile_blocks(input);
    uint32_t count = size / TILE_HEIGHT;
    Offsets *pattern = (Offsets *)(lists + (1 + is_precise) * count * TASK_ROWS);
    list_pattern(input, pattern);

    Corner corner = corner_of(input, rows.first);
    for (uint32_t i = 0; i < rows.count; i++, advance(input, &corner)) {
        LeftBlock *restrict list =
            lists + i / TILE_HEIGHT * (1 + is_precise) * size + i % TILE_HEIGHT;
        uint32_t first = input->reads_pixels ? whole_window(&sweep, corner) : rows.first + i;
        if (first == PADDING) {
            list_at_edge(input, corner, list);
        } else {
            const Vector *codes = input->job->shared + first * input->layout.size;
            const uint32_t *scales = input->scales + first;
            for (uint32_t block = 0; block < count; block++)
                list[block * TILE_HEIGHT] =
                    (LeftBlock){codes + pattern[block].codes, scales[pattern[block].scale]};
        }

        exponents[i] = share_block_exponent(list, count);
        for (uint32_t at = 0; is_precise && at < size; at += TILE_HEIGHT) {
            uint32_t shift = list[at].factor & SCALE_EXPONENT;
            list[size + at] =
                (LeftBlock){list[at].codes + input->layout.remainders,
                            list[at].factor - shift + lesser(shift + WORD_REMAINDER_BITS, 31)};
        }
    }
}
