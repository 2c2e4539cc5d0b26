/* Projections and convolutions. The threads first quantise the input into shared work, and then
 * each takes blocks of rows through some of the panels. */
#include <stddef.h>

#include "kernels/rows.h"
#include "kernels/tiles.h"
#include "ops/job.h"

enum {
    TASKS_FOR_THREAD = 4,
    MOST_PREFETCHED = 1024 /* vectors */
};

typedef struct {
    const Job *job;
    const Sweep *sweep;
    uint32_t across; /* of the result */
    bool is_words, reads_pixels;
    LeftLayout left;
    Range band; /* of the result's rows */

    /* Of the member that is running. */
    const WeightForm *form;
    WeightLayout weight;
    const Vector *panels;
    Finish finish;
    uint32_t row_blocks, task_panels;
} Product;

/* A window's pixels, one after another. */
static void unfold(const Product *p, uint32_t y, uint32_t x, float *window)
{
    const Sweep *sweep = p->sweep;
    const float *pixels = job_input(p->job, 0);
    uint32_t line = sweep->size * sweep->channels;

    for (uint32_t tap_y = 0; tap_y < sweep->size; tap_y++, window += line) {
        uint32_t first = pixel_under(sweep, y, x, tap_y, 0);
        uint32_t last = pixel_under(sweep, y, x, tap_y, sweep->size - 1);
        if (first != UINT32_MAX && last != UINT32_MAX && sweep->dilation == 1) {
            /* What passes the end of this line is overwritten by the next. */
            for (uint32_t i = 0; i < line; i += VECTOR_LANES)
                store(window + i,
                      load_where(lanes_before(line, i), pixels + first * sweep->channels + i));
            continue;
        }

        clear_floats(window, line);
        for (uint32_t tap_x = 0; tap_x < sweep->size; tap_x++) {
            uint32_t pixel = pixel_under(sweep, y, x, tap_y, tap_x);
            if (pixel != UINT32_MAX)
                copy_floats(window + tap_x * sweep->channels, pixels + pixel * sweep->channels,
                            sweep->channels);
        }
    }
}

static uint32_t quantised_rows(const Product *p)
{
    return p->reads_pixels ? p->sweep->height * p->sweep->width : p->band.count;
}

static void quantise_task(const void *context, uint32_t task, uint32_t worker)
{
    const Product *p = context;
    uint32_t depth = p->weight.depth;
    Range rows = piece_of(quantised_rows(p), rows_for_task(depth), task);
    uint32_t first = p->band.first + rows.first;
    const float *x = job_input(p->job, 0);
    float *window = depth > p->sweep->channels ? (float *)own_work(p->job, worker) : NULL;
    uint32_t line = window ? first / p->across : 0;
    uint32_t column = first - line * p->across;

    for (uint32_t i = 0; i < rows.count; i++) {
        if (window)
            unfold(p, line, column, window);
        if (++column == p->across) {
            column = 0;
            line++;
        }

        const float *values = window ? window : x + (first + i) * depth;
        Vector *row = p->job->shared + (rows.first + i) * p->left.size;
        (p->is_words ? quantise_word_row : quantise_byte_row)(values, depth, &p->left, row,
                                                              &p->job->worst[worker]);
    }
}

/* Lists one quantised row's blocks, TILE_HEIGHT apart. The padding has a scale of zero. */
static inline LeftBlock *list_segment(const Product *p, uint32_t quantised, LeftBlock *list)
{
    bool is_padding = quantised == UINT32_MAX;
    const Vector *row = p->job->shared + (is_padding ? 0 : quantised) * p->left.size;
    const uint32_t *scales = (const uint32_t *)(row + p->left.scales);
    for (uint32_t block = 0; block < p->weight.blocks; block++, list += TILE_HEIGHT)
        *list = (LeftBlock){row + block * (2 * WORD_BLOCK / VECTOR_BYTES),
                            is_padding ? 0 : scales[block]};
    return list;
}

static uint32_t tile_list_size(const Product *p)
{
    return (1 + p->form->is_precise) * p->weight.segments * p->weight.blocks * TILE_HEIGHT;
}

/* For each tile: every block's rows, and then the same for any remainders. */
static void list_blocks(const Product *p, Range rows, LeftBlock *lists, int32_t *exponents)
{
    const Sweep *sweep = p->sweep;
    uint32_t count = p->weight.segments * p->weight.blocks;
    uint32_t y = p->reads_pixels ? rows.first / p->across : 0;
    uint32_t x = rows.first - y * p->across;

    for (uint32_t i = 0; i < rows.count; i++) {
        LeftBlock *list = lists + i / TILE_HEIGHT * tile_list_size(p) + i % TILE_HEIGHT;
        LeftBlock *next = list;
        if (!p->reads_pixels)
            list_segment(p, rows.first + i, list);
        for (uint32_t tap_y = 0; p->reads_pixels && tap_y < sweep->size; tap_y++)
            for (uint32_t tap_x = 0; tap_x < sweep->size; tap_x++)
                next = list_segment(p, pixel_under(sweep, y, x, tap_y, tap_x), next);
        if (++x == p->across) {
            x = 0;
            y++;
        }

        exponents[i] = share_block_exponent(list, count);
        for (uint32_t block = 0; p->form->is_precise && block < count; block++) {
            LeftBlock own = list[block * TILE_HEIGHT];
            uint32_t shift = own.factor & SCALE_EXPONENT;
            list[(count + block) * TILE_HEIGHT] =
                (LeftBlock){own.codes + p->left.remainders,
                            own.factor - shift + lesser(shift + WORD_REMAINDER_BITS, 31)};
        }
    }
}

/* Adds the product of one list with one copy of a panel's blocks. Returns what follows those. */
static const Vector *add_blocks(const Product *p, WordTile *tile, const LeftBlock *list,
                                const Vector *blocks)
{
    for (uint32_t segment = 0; segment < p->weight.segments; segment++) {
        for (uint32_t first = 0; first < p->weight.depth;
             first += WORD_BLOCK, list += TILE_HEIGHT) {
            tile->left = list;
            tile->scales = blocks;
            tile->codes = blocks + PANEL_VECTORS;
            tile->depth = padded_to(lesser(WORD_BLOCK, p->weight.depth - first), DEPTH_UNIT);
            multiply_words(tile);
            tile->accumulates = true;
            blocks += word_block_vectors(tile->depth);
        }
    }
    return blocks;
}

static void multiply_word_patch(const Product *p, const LeftBlock *list, const Vector *blocks,
                                Patch *patch)
{
    WordTile tile;
    tile.rows = patch->rows;
    tile.totals = patch->of;
    tile.stride = PANEL_VECTORS;
    tile.accumulates = false;
    const Vector *remainders = add_blocks(p, &tile, list, blocks);
    if (p->form->is_precise) {
        add_blocks(p, &tile, list, remainders);
        add_blocks(p, &tile, list + tile_list_size(p) / 2, blocks);
    }
}

static void multiply_task(const void *context, uint32_t task, uint32_t worker)
{
    const Product *p = context;
    uint32_t part = task / p->row_blocks;
    Range rows = piece_of(p->band.count, TASK_ROWS, task - part * p->row_blocks);
    Range panels = piece_of(units_for(p->finish.channels, PANEL_COLUMNS), p->task_panels, part);
    const Vector *left = p->job->shared + rows.first * p->left.size;
    uint32_t stride = p->weight.panel_vectors;

    int32_t exponents[TASK_ROWS];
    LeftBlock *lists = (LeftBlock *)own_work(p->job, worker);
    prefetch(p->panels + panels.first * stride, lesser(stride, MOST_PREFETCHED));
    if (p->is_words)
        list_blocks(p, rows, lists, exponents);
    for (uint32_t i = 0; !p->is_words && i < rows.count; i++)
        exponents[i] = *(const int32_t *)(left + i * p->left.size + p->left.exponent) - BYTE_LIFT;

    for (uint32_t index = panels.first; index < panels.first + panels.count; index++) {
        const Vector *panel = p->panels + index * stride;
        if (index + 1 < panels.first + panels.count)
            prefetch(panel + stride, lesser(stride, MOST_PREFETCHED));

        Patch patch;
        patch.columns = lesser(PANEL_COLUMNS, p->finish.channels - index * PANEL_COLUMNS);
        for (uint32_t first = 0; first < rows.count; first += TILE_HEIGHT) {
            patch.rows = lesser(TILE_HEIGHT, rows.count - first);
            if (p->is_words)
                multiply_word_patch(p, lists + first / TILE_HEIGHT * tile_list_size(p),
                                    panel + PANEL_VECTORS, &patch);
            else
                multiply_bytes(&(ByteTile){patch.rows, left + first * p->left.size, &p->left,
                                           p->form, panel + PANEL_VECTORS, p->weight.blocks,
                                           patch.of});

            patch_from_totals(&patch, exponents + first, panel);
            finish_patch(&p->finish, &patch, p->band.first + rows.first + first,
                         index * PANEL_COLUMNS);
        }
    }
}

static void multiply_member(Product *p, const Command *member)
{
    const Job *job = p->job;
    p->form = &member->product.form;
    p->weight = weight_layout(p->sweep, p->form);
    p->panels = place_address(job->machine, member->inputs[1]);
    p->finish = finish_for(job->machine, member);
    p->row_blocks = units_for(p->band.count, TASK_ROWS);

    uint32_t panels = units_for(member->channels, PANEL_COLUMNS);
    uint32_t parts =
        job->threads > 1 ? units_for(TASKS_FOR_THREAD * job->threads, p->row_blocks) : 1;
    p->task_panels = units_for(panels, parts);
    crew_run(job->machine->crew, p->row_blocks * units_for(panels, p->task_panels), multiply_task,
             p);
}

void run_product(const Job *job)
{
    const Command *first = job->command;
    WeightForm form = first->product.form;
    for (uint32_t i = 1; i < job->size; i++)
        form.is_precise |= first[i].product.form.is_precise;

    Product p = {.job = job, .sweep = &first->product.sweep, .is_words = form.kind == WEIGHT_WORDS};
    p.across = sweep_side(p.sweep, p.sweep->width);
    p.weight = weight_layout(p.sweep, &form);
    p.left = left_layout(&form, &p.weight);
    p.reads_pixels = reads_pixels(p.sweep, &p.weight);

    uint32_t height = p.reads_pixels ? first->rows : band_rows(&p.weight);
    for (uint32_t band = 0; band * height < first->rows; band++) {
        p.band = piece_of(first->rows, height, band);
        crew_run(job->machine->crew, units_for(quantised_rows(&p), rows_for_task(p.weight.depth)),
                 quantise_task, &p);
        for (uint32_t i = 0; i < job->size; i++)
            multiply_member(&p, &first[i]);
    }
}
