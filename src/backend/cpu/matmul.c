#include "backend/cpu/matmul.h"

#include <string.h>

enum {
    /* One i16 block. With MAX_PANELS, that is 32 KB of weights at a time in either precision. */
    BLOCK_WORDS = BLOCK / 2
};

Panels panels_to_depth(Panels panels, size_t depth)
{
    panels.depth = depth;
    panels.words = panels.is_integer ? divide_up(depth, 2) : depth;
    return panels;
}

Panels carve_panels(Carver *carver, bool is_integer, size_t columns, size_t depth)
{
    Panels panels = {.is_integer = is_integer, .count = divide_up(columns, PANEL)};
    panels = panels_to_depth(panels, depth);
    panels.stride = panels.words * LINE;
    panels.codes = carve(carver, panels.count, panels.stride);
    if (is_integer)
        panels.scales = carve(carver, divide_up(depth, BLOCK) * panels.count, LINE);
    return panels;
}

int16_t *carve_packing_space(Carver *carver, size_t depth)
{
    return carve(carver, PANEL * round_up(depth, LANES), sizeof(int16_t));
}

void pack_columns(const Kernels *kernels, const Panels *panels, Span columns, Source rows,
                  int16_t *space)
{
    Left words = left_of_floats(rows);
    if (panels->is_integer) {
        Codes codes = {.capacity = panels->count * PANEL,
                       .stride = round_up(panels->depth, LANES),
                       .codes = space,
                       .scales = panels->scales + columns.first};
        encode_rows(kernels, &codes, (Span){0, columns.count}, panels->depth, rows);
        words = left_of_codes(&codes);
    }

    uint8_t *panel = panels->codes + columns.first / PANEL * panels->stride;
    kernels->transpose(columns.count, panels->words, words.bytes, words.stride,
                       panel + columns.first % PANEL * WORD, LINE);
}

void pack_panel(const Kernels *kernels, const Panels *panels, size_t panel, Source rows,
                size_t count, int16_t *space)
{
    if (count < PANEL) {
        memset(panels->codes + panel * panels->stride, 0, panels->stride);
        for (size_t block = 0; panels->is_integer && block * BLOCK < panels->depth; block++)
            memset(panels->scales + (block * panels->count + panel) * PANEL, 0, LINE);
    }
    pack_columns(kernels, panels, (Span){panel * PANEL, count}, rows, space);
}

Left left_from_block(Left left, bool is_integer, size_t block)
{
    left.bytes += block * BLOCK * (is_integer ? sizeof(int16_t) : sizeof(float));
    if (is_integer)
        left.scales += block * left.scale_stride;
    if (left.terms)
        left.terms += block;
    return left;
}

Codes carve_codes(Carver *carver, size_t rows, size_t depth)
{
    /* An odd number of cache lines keeps the rows out of each other's cache sets. */
    size_t line_codes = CACHE_LINE / sizeof(int16_t);
    size_t lines = divide_up(depth, line_codes);
    Codes codes = {.capacity = rows, .stride = (lines > 8 ? lines | 1 : lines) * line_codes};

    codes.codes = carve(carver, rows * codes.stride, sizeof(int16_t));
    codes.scales = carve(carver, rows * divide_up(depth, BLOCK), sizeof(float));
    codes.terms = carve(carver, divide_up(depth, BLOCK), sizeof(RowTerms));
    return codes;
}

void encode_rows(const Kernels *kernels, const Codes *codes, Span rows, size_t depth, Source source)
{
    for (size_t block = 0; codes->terms && block * BLOCK < depth; block++)
        codes->terms[block].are_known = false;

    kernels->quantise(&(Quantisation){.rows = rows.count,
                                      .depth = depth,
                                      .source = source,
                                      .codes = codes->codes + rows.first * codes->stride,
                                      .code_stride = codes->stride,
                                      .scales = codes->scales + rows.first,
                                      .scale_row_stride = 1,
                                      .scale_block_stride = codes->capacity});
}

Left left_of_codes(const Codes *codes)
{
    return (Left){(const uint8_t *)codes->codes, codes->stride * sizeof(int16_t), codes->scales,
                  codes->capacity, codes->terms};
}

const uint8_t *panel_start(const Panels *panels, size_t panel)
{
    return panel < panels->count ? panels->codes + panel * panels->stride : NULL;
}

Span share_of_panels(size_t panels, size_t parts, size_t part)
{
    size_t pairs = divide_up(panels, 2);
    if (parts > pairs)
        return share_of(panels, parts, part);

    Span share = share_of(pairs, parts, part);
    return (Span){2 * share.first, smaller(2 * share.count, panels - 2 * share.first)};
}

Span panel_group(Span panels, size_t group)
{
    size_t groups = divide_up(panels.count, MAX_PANELS);
    if (group >= groups)
        return (Span){panels.first + panels.count, 0};

    Span share = share_of_panels(panels.count, groups, group);
    return (Span){panels.first + share.first, share.count};
}

/* A product takes its columns' scales side by side. */
static const float *block_scales(const Matmul *matmul, size_t block, float *gathered)
{
    const Panels *right = matmul->right;
    const float *scales = right->scales + (block * right->count + matmul->panels.first) * PANEL;
    for (size_t i = 0; i < matmul->panels.count; i++) {
        const float *line = scales + i * (matmul->skipped + 1) * PANEL;
        __builtin_prefetch(matmul->skipped ? line + PANEL : line);
        if (matmul->skipped)
            memcpy(gathered + i * PANEL, line, LINE);
    }
    return matmul->skipped ? gathered : scales;
}

void matmul(const Kernels *kernels, const Matmul *matmul)
{
    const Panels *right = matmul->right;
    Product product = {.rows = matmul->rows,
                       .panels = matmul->panels.count,
                       .left_stride = matmul->left.stride,
                       .panel_stride = (matmul->skipped + 1) * right->stride,
                       .sums = matmul->sums};

    for (size_t word = 0, block = 0; word < right->words; word += BLOCK_WORDS, block++) {
        product.words = smaller(BLOCK_WORDS, right->words - word);
        product.left = matmul->left.bytes + word * WORD;
        product.right = panel_start(right, matmul->panels.first) + word * LINE;
        product.accumulate = matmul->accumulate || block > 0;

        bool is_last = word + product.words == right->words;
        product.upcoming = is_last ? matmul->upcoming : product.right + BLOCK_WORDS * LINE;

        if (!right->is_integer) {
            kernels->product_f32(&product);
            continue;
        }

        product.left_scales = matmul->left.scales + block * matmul->left.scale_stride;
        product.left_terms = matmul->left.terms ? matmul->left.terms + block : NULL;
        float gathered[MAX_PANELS * PANEL];
        product.right_scales = block_scales(matmul, block, gathered);
        kernels->product_i16(&product);
    }
}
