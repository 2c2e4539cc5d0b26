/* Projections and convolutions. The threads first quantise the input, and then each takes blocks of
 * rows through some of the panels. */
#include "ops/product_input.h"

enum {
    TASKS_FOR_THREAD = 4
};

/* One of a job's commands. */
typedef struct {
    const ProductInput *input;
    const WeightForm *form;
    const Vector *panels;
    uint32_t panel_vectors;
    Finish finish;
    uint32_t row_blocks, task_panels;
} Member;

/* Adds the product of the input's codes or remainders with one copy of a panel's blocks. Returns
 * what follows those. */
static const Vector *add_blocks(const ProductInput *input, WordTile tile, const Vector *blocks)
{
    const WeightLayout weight = input->weight;
    const Vector *left = tile.left;
    for (uint32_t segment = 0; segment < weight.segments; segment++, tile.offsets += TASK_ROWS) {
        tile.left = left;
        for (uint32_t first = 0; first < weight.depth; first += WORD_BLOCK) {
            tile.scales = blocks;
            tile.codes = blocks + PANEL_VECTORS;
            tile.depth = padded_to(lesser(WORD_BLOCK, weight.depth - first), DEPTH_UNIT);
            blocks += word_block_vectors(tile.depth);
            multiply_words(&tile);

            tile.accumulates = true;
            tile.left += LEFT_BLOCK_VECTORS;
            tile.factors += TASK_ROWS;
        }
    }
    return blocks;
}

static void multiply_word_patch(const Member *m, const Lists *lists, uint32_t first,
                                const Vector *blocks, Patch *patch)
{
    const ProductInput *input = m->input;
    WordTile tile = {
        patch->rows,         input->job->shared,     lists->offsets + first, lists->factors + first,
        .totals = patch->of, .stride = PANEL_VECTORS};
    const Vector *remainders = add_blocks(input, tile, blocks);
    if (!m->form->is_precise)
        return;

    tile.accumulates = true;
    add_blocks(input, tile, remainders);
    tile.left += input->layout.remainders;
    tile.factors = lists->remainder_factors + first;
    add_blocks(input, tile, blocks);
}

static void multiply_byte_patch(const Member *m, const Vector *left, const Vector *panel,
                                Patch *patch)
{
    const ProductInput *input = m->input;
    ByteTile tile = {patch->rows,          left,     &input->layout, m->form, panel + PANEL_VECTORS,
                     input->weight.blocks, patch->of};
    if (input->is_ternary)
        multiply_ternary(&tile, *panel);
    else
        multiply_byte_tile(&tile);
}

static void multiply_task(const void *context, uint32_t task, uint32_t worker)
{
    const Member *m = context;
    const ProductInput *input = m->input;
    const LeftLayout *layout = &input->layout;
    uint32_t part = task / m->row_blocks;
    Range rows = piece_of(input->band.count, TASK_ROWS, task - part * m->row_blocks);
    Range panels = piece_of(units_for(m->finish.channels, PANEL_COLUMNS), m->task_panels, part);
    const Vector *panel = m->panels + panels.first * m->panel_vectors;
    prefetch(panel, lesser(m->panel_vectors, MOST_PREFETCHED));

    Lanes exponent_lanes[TASK_VECTORS];
    int32_t *exponents = (int32_t *)exponent_lanes;
    Lists lists = {0};
    const Vector *bytes = input->job->shared + (input->is_words ? 0 : rows.first * layout->size);
    if (input->is_words)
        lists = list_blocks(input, rows, m->form->is_precise, worker, exponent_lanes);
    for (uint32_t i = 0; !input->is_words && i < rows.count; i++)
        exponents[i] = *(const int32_t *)(bytes + i * layout->size + layout->exponent) - BYTE_LIFT;

    for (uint32_t i = 0; i < panels.count; i++, panel += m->panel_vectors) {
        if (i + 1 < panels.count)
            prefetch(panel + m->panel_vectors, lesser(m->panel_vectors, MOST_PREFETCHED));

        Patch patch;
        patch.worst = &input->job->worst[worker];
        uint32_t column = (panels.first + i) * PANEL_COLUMNS;
        patch.columns = lesser(PANEL_COLUMNS, m->finish.channels - column);
        for (uint32_t first = 0; first < rows.count; first += TILE_HEIGHT) {
            patch.rows = lesser(TILE_HEIGHT, rows.count - first);
            if (input->is_words)
                multiply_word_patch(m, &lists, first, panel + PANEL_VECTORS, &patch);
            else
                multiply_byte_patch(m, bytes + first * layout->size, panel, &patch);

            if (!input->is_ternary)
                patch_from_totals(&patch, exponents + first, panel);
            finish_patch(&m->finish, &patch, input->band.first + rows.first + first, column);
        }
    }
}

static void multiply_member(const ProductInput *input, const Command *command)
{
    const Job *job = input->job;
    Member m = {.input = input,
                .form = &command->product.form,
                .panels = place_address(job->machine, command->inputs[1]),
                .panel_vectors = weight_layout(input->sweep, &command->product.form).panel_vectors,
                .finish = finish_for(job->machine, command),
                .row_blocks = units_for(input->band.count, TASK_ROWS)};

    uint32_t panels = units_for(command->channels, PANEL_COLUMNS);
    uint32_t parts =
        job->threads > 1 ? units_for(TASKS_FOR_THREAD * job->threads, m.row_blocks) : 1;
    m.task_panels = units_for(panels, parts);
    crew_run(job->machine->crew, m.row_blocks * units_for(panels, m.task_panels), multiply_task,
             &m);
}

void run_product(const Job *job)
{
    ProductInput input = product_input(job);
    uint32_t rows = job->command->rows;
    uint32_t height = input.reads_pixels ? rows : band_rows(&input.weight);
    for (uint32_t band = 0; band * height < rows; band++) {
        quantise_band(&input, piece_of(rows, height, band));
        for (uint32_t i = 0; i < job->size; i++)
            multiply_member(&input, &job->command[i]);
    }
}
