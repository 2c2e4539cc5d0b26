/* The kernels for quantised weights, against the portable ones. */
#include "support/kernel_cases.h"

#include "kernels/records.h"
#include "kernels/ternary.h"

static uint16_t random_half(Trial *trial)
{
    const size_t infinity = 0x7c00;
    size_t size = trial_size(trial, infinity, 0x2000) - 1;
    return (uint16_t)(size | (size_t)trial_flag(trial) << 15);
}

/* A third of the groups have only the largest code and a third only the smallest, which is where a
 * sum would saturate. */
static CodedGroup random_group(Trial *trial, Coding coding)
{
    CodedGroup group = {.scale = random_half(trial)};
    group.offset = random_half(trial);
    for (size_t i = 0; i < 2; i++)
        group.steps[i] = (int8_t)(trial_size(trial, 256, 3) - 1);

    size_t levels = (size_t)1 << coding.bits;
    for (size_t run = 0; coding.is_blockwise && run < 2; run++) {
        float spread = coding.has_wide_factors ? 1.0123f : 1;
        group.scales[run] = float_from_half(random_half(trial)) * spread;
        group.zeros[run] = (float)(trial_size(trial, 4 * levels, 9) - 1) / 4 * spread;
    }

    size_t kind = trial_size(trial, 3, 3);
    for (size_t i = 0; i < GROUP; i++)
        group.codes[i] =
            (uint8_t)(kind == 3 ? trial_size(trial, levels, i % levels + 1) - 1 : 1 - kind);
    for (size_t i = 0; i < GROUP; i++)
        group.codes[i] &= (uint8_t)(levels - 1);
    return group;
}

static uint8_t *random_records(Trial *trial, Coding coding, size_t panels, size_t groups)
{
    size_t stride = panel_record_bytes(coding, groups);
    uint8_t *records = trial_bytes(trial, panels * stride);
    for (size_t column = 0; column < panels * PANEL; column++) {
        for (size_t index = 0; index < groups; index++) {
            size_t block = index / BLOCK_GROUPS;
            RecordPlace place = {smaller(BLOCK_GROUPS, groups - block * BLOCK_GROUPS),
                                 index % BLOCK_GROUPS, column % PANEL};
            CodedGroup group = random_group(trial, coding);
            size_t offset = column / PANEL * stride + block * record_bytes(coding, BLOCK_GROUPS);
            record_write(coding, records + offset, place, &group);
        }
    }
    return records;
}

static size_t product(const Kernels *kernels, Trial *trial, ElementType type, size_t rows)
{
    ByteProduct p = {.type = type, .rows = rows, .left_stride = rows};
    p.panels = trial_size(trial, MAX_PANELS, MAX_PANELS);
    p.groups = trial_size(trial, 19, 24);
    p.accumulate = trial_flag(trial);
    p.right = random_records(trial, coding_of(type), p.panels, p.groups);
    p.panel_stride = panel_record_bytes(coding_of(type), p.groups);
    p.sums = trial_rows(trial, rows, p.panels * PANEL, 1);

    size_t blocks = rows * divide_up(p.groups, BLOCK_GROUPS);
    ByteBlock *left = trial_bytes(trial, blocks * sizeof *left);
    Target values = trial_rows(trial, blocks, BLOCK, 1);
    for (size_t block = 0; block < blocks; block++) {
        float *row = values.values + block * values.stride;
        for (size_t i = 0; block % 3 == 0 && i < BLOCK; i++)
            row[i] = block % 2 ? 1 : -1;
        kernels->quantise_bytes(row, BLOCK, &left[block]);
    }
    p.left = left;

    while (trial_repeat(trial))
        kernels->product_i8(&p);
    return 2 * rows * p.panels * PANEL * p.groups * GROUP;
}

static size_t one_row(const Kernels *kernels, Trial *trial, int type)
{
    return product(kernels, trial, (ElementType)type, 1);
}

static size_t many_rows(const Kernels *kernels, Trial *trial, int type)
{
    return product(kernels, trial, (ElementType)type, trial_size(trial, 17, 96));
}

static size_t quantise_bytes(const Kernels *kernels, Trial *trial, int variant)
{
    static const float spreads[] = {1, 0, 1e-30f, 1e-17f, 1e12f};
    (void)variant;
    size_t count = trial_size(trial, BLOCK, BLOCK);
    Source source = trial_source(trial, 1, count, spreads[trial_size(trial, 5, 1) - 1]);
    ByteBlock *block = trial_bytes(trial, sizeof *block);

    while (trial_repeat(trial))
        kernels->quantise_bytes(source.values, count, block);
    return count;
}

static size_t mix(const Kernels *kernels, Trial *trial, int variant)
{
    (void)variant;
    size_t count = trial_size(trial, 3 * BLOCK, BLOCK);
    Source source = trial_source(trial, 1, count, 1);
    float *mixed = trial_bytes(trial, round_up(count, GROUP) * sizeof *mixed);

    while (trial_repeat(trial))
        kernels->mix(source.values, count, mixed);
    return count;
}

/* The spreads give scales that are zero, subnormal, and too large for a half. */
static size_t fit_lines(const Kernels *kernels, Trial *trial, int variant)
{
    static const float spreads[] = {1, 0, 1e-30f, 1e-4f, 1e5f};
    (void)variant;
    size_t groups = trial_size(trial, BLOCK_GROUPS, BLOCK_GROUPS);
    size_t count = groups * GROUP * PANEL;
    Source lines = trial_source(trial, 1, count, spreads[trial_size(trial, 5, 1) - 1]);
    uint8_t *record = trial_bytes(trial, record_bytes(coding_of(ELEMENT_Q8_0), groups));

    while (trial_repeat(trial))
        kernels->fit_lines(lines.values, groups, record);
    return count;
}

static size_t expand(const Kernels *kernels, Trial *trial, int variant)
{
    (void)variant;
    size_t types = ELEMENT_TYPES - ELEMENT_Q4_0;
    ElementType type = (ElementType)(ELEMENT_OTHER + trial_size(trial, types, 5));
    size_t groups = trial_size(trial, BLOCK_GROUPS, BLOCK_GROUPS);
    const uint8_t *record = random_records(trial, coding_of(type), 1, groups);
    float *lines = trial_bytes(trial, groups * GROUP * LINE);

    while (trial_repeat(trial))
        kernels->expand(type, record, groups, lines);
    return groups * GROUP * PANEL;
}

static size_t quantise_lines(const Kernels *kernels, Trial *trial, int variant)
{
    (void)variant;
    size_t count = GROUP * trial_size(trial, BLOCK_GROUPS, BLOCK_GROUPS);
    Source lines = trial_source(trial, 1, count * PANEL, trial_flag(trial) ? 1 : 0);
    int16_t *codes = trial_bytes(trial, count * PANEL * sizeof *codes);
    float *scales = trial_bytes(trial, PANEL * sizeof *scales);

    while (trial_repeat(trial))
        kernels->quantise_lines(lines.values, count, codes, scales);
    return count * PANEL;
}

/* Some rows are all zeros, too small to count, or not finite. */
static size_t round_row(const Kernels *kernels, Trial *trial, int unused)
{
    (void)unused;
    static const float spreads[] = {0, 1e-8f, 1e30f, INFINITY, 1, 3};
    size_t count = trial_size(trial, 3 * BLOCK, 2560);
    size_t stride = trial_size(trial, 3, 1) * BLOCK;
    float spread = spreads[trial_size(trial, COUNT_OF(spreads), COUNT_OF(spreads)) - 1];
    Source row = trial_source(trial, 1, count, spread);
    int8_t *codes = trial_bytes(trial, code_place(round_up(count, LANES) - 1, stride) + 1);
    RoundedRow *rounded = trial_bytes(trial, sizeof *rounded);

    while (trial_repeat(trial))
        *rounded = kernels->round_row(row.values, count, codes, stride);
    return count;
}

/* A third of the products have only the largest codes, and a third their negatives too. */
static size_t ternary_product(const Kernels *kernels, Trial *trial, int unused)
{
    (void)unused;
    TernaryProduct p = {.rows = trial_size(trial, 20, 96), .step = 0.013f};
    p.panels = trial_size(trial, MAX_PANELS, MAX_PANELS);
    p.runs = trial_size(trial, 40, 160);
    p.left_stride = p.rows * BLOCK;
    p.panel_stride = p.runs * LINE;
    size_t kind = trial_size(trial, 3, 3);

    size_t code_count = divide_up(p.runs, BLOCK_RUNS) * p.left_stride;
    int8_t *codes = trial_bytes(trial, code_count);
    for (size_t i = 0; i < code_count; i++)
        codes[i] = (int8_t)(BYTE_PEAK * (kind == 3 ? trial_uniform(trial) : 3 - 2 * (float)kind));
    uint8_t *levels = trial_bytes(trial, p.panels * p.panel_stride);
    for (size_t i = 0; i < p.panels * p.panel_stride; i++)
        levels[i] = kind == 3 ? levels[i] & ~(levels[i] >> 1 & 0x55) : 0xaa;
    RoundedRow *rows = trial_bytes(trial, p.rows * sizeof *rows);
    for (size_t row = 0; row < p.rows; row++)
        rows[row] = (RoundedRow){2 + trial_uniform(trial), (float)trial_size(trial, 999, 1)};

    p.left = codes;
    p.left_rows = rows;
    p.right = levels;
    p.sums = trial_rows(trial, p.rows, p.panels * PANEL, 1);
    while (trial_repeat(trial))
        kernels->product_ternary(&p);
    return 2 * p.rows * p.panels * PANEL * p.runs * TERNARY_RUN;
}

static NamedCase CASES[] = {{"Q4_0, one row", one_row, ELEMENT_Q4_0},
                            {"Q4_1, one row", one_row, ELEMENT_Q4_1},
                            {"Q5_0, one row", one_row, ELEMENT_Q5_0},
                            {"Q5_1, one row", one_row, ELEMENT_Q5_1},
                            {"Q8_0, one row", one_row, ELEMENT_Q8_0},
                            {"Q4_K, one row", one_row, ELEMENT_Q4_K},
                            {"Q5_K, one row", one_row, ELEMENT_Q5_K},
                            {"Q6_K, one row", one_row, ELEMENT_Q6_K},
                            {"IQ4_NL, one row", one_row, ELEMENT_IQ4_NL},
                            {"B4, one row", one_row, ELEMENT_B4},
                            {"B4_HALF_ZEROS, one row", one_row, ELEMENT_B4_HALF_ZEROS},
                            {"B4_ZEROS, one row", one_row, ELEMENT_B4_ZEROS},
                            {"B8_ZEROS, one row", one_row, ELEMENT_B8_ZEROS},
                            {"B4_SHORT, one row", one_row, ELEMENT_B4_SHORT},
                            {"B8_SHORT, one row", one_row, ELEMENT_B8_SHORT},
                            {"Q4_0", many_rows, ELEMENT_Q4_0},
                            {"Q4_1", many_rows, ELEMENT_Q4_1},
                            {"Q5_0", many_rows, ELEMENT_Q5_0},
                            {"Q5_1", many_rows, ELEMENT_Q5_1},
                            {"Q8_0", many_rows, ELEMENT_Q8_0},
                            {"Q4_K", many_rows, ELEMENT_Q4_K},
                            {"Q5_K", many_rows, ELEMENT_Q5_K},
                            {"Q6_K", many_rows, ELEMENT_Q6_K},
                            {"IQ4_NL", many_rows, ELEMENT_IQ4_NL},
                            {"B4", many_rows, ELEMENT_B4},
                            {"B4_HALF_ZEROS", many_rows, ELEMENT_B4_HALF_ZEROS},
                            {"B4_ZEROS", many_rows, ELEMENT_B4_ZEROS},
                            {"B8_ZEROS", many_rows, ELEMENT_B8_ZEROS},
                            {"B4_SHORT", many_rows, ELEMENT_B4_SHORT},
                            {"B8_SHORT", many_rows, ELEMENT_B8_SHORT},
                            {"quantise to bytes", quantise_bytes, 0},
                            {"mix", mix, 0},
                            {"fit lines", fit_lines, 0},
                            {"expand", expand, 0},
                            {"quantise lines", quantise_lines, 0},
                            {"round a row", round_row, 0},
                            {"ternary", ternary_product, 0}};

int main(int argc, char **argv)
{
    return run_kernel_cases(CASES, COUNT_OF(CASES), argc > 1 ? argv[1] : NULL);
}
