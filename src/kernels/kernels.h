/* The table of kernels. portable/ is the specification; each instruction set overwrites what it
 * improves, and must give the same bytes. A kernel allocates nothing and knows of no threads. */
#ifndef SINEW_KERNELS_KERNELS_H
#define SINEW_KERNELS_KERNELS_H

#include "base/coding.h"
#include "base/elementwise.h"
#include "base/error.h"

enum {
    LANES = 16,             /* a reduction keeps this many partial sums, on every processor */
    PANEL = 16,             /* columns that are packed together */
    MAX_PANELS = 4,         /* in one product */
    TILE_ROWS = 6,          /* products are fastest on a multiple of this */
    BLOCK = 256,            /* elements along the depth that share one i16 scale */
    WORD = 4,               /* the bytes of one f32, or of two neighbouring i16 codes */
    LINE = PANEL * WORD,    /* one word from each column of a panel */
    STREAM_DISTANCE = 4096, /* how far ahead one row prefetches a stream of weights, in bytes */
    MOST_TERMS = 288,       /* the rows of the tallest product that keeps terms */
    PATCH_POINTS = 16       /* a Winograd F(2,3) patch is 4 x 4, and yields 2 x 2 pixels */
};

/* Rows of floats. Strides count floats, and a stride of 0 repeats one row. */
typedef struct {
    const float *values;
    size_t stride;
} Source;

typedef struct {
    float *values;
    size_t stride;
} Target;

/* What a kernel found out about one block of a left operand, for later products with that block. */
typedef struct {
    bool are_known; /* cleared by whoever changes the block */
    int32_t of[MOST_TERMS];
} RowTerms;

/* One block of depth of a matrix product. `left` is rows of `words` words. A panel of `right` is
 * `words` lines of PANEL words, one from each column. No i16 code passes CODE_PEAK, unless its
 * scale is NaN. */
typedef struct {
    size_t rows, panels, words;
    const uint8_t *left, *right;
    size_t left_stride, panel_stride;        /* in bytes */
    const float *left_scales, *right_scales; /* i16 only: one a row, and one a column */
    Target sums;
    bool accumulate;         /* continue from `sums` instead of from zero */
    const uint8_t *upcoming; /* the next product's `right`, to prefetch; never read */
    RowTerms *left_terms;    /* i16 only, and may be NULL */
} Product;

/* Rows of floats to i16 codes, block by block. Each row of codes is padded with zeros to a multiple
 * of LANES. A block's codes times its scale give back its values. */
typedef struct {
    size_t rows, depth;
    Source source;
    int16_t *codes;
    size_t code_stride;
    float *scales;
    size_t scale_row_stride, scale_block_stride;
} Quantisation;

/* One block of one row, as i8 codes with a scale for each group. */
typedef struct {
    int8_t codes[BLOCK];
    int32_t sums[BLOCK / HALF_GROUP]; /* of the codes, for each half of a group */
    float scales[BLOCK_GROUPS];
    float totals[BLOCK_GROUPS]; /* what each group's values add up to */
} ByteBlock;

/* The whole depth of a product with quantised weights. A panel of `right` is a run of records. */
typedef struct {
    ElementType type;
    size_t rows, panels, groups;
    const ByteBlock *left;
    size_t left_stride; /* from one block of a row to its next; rows are neighbours */
    const uint8_t *right;
    size_t panel_stride;
    Target sums;
    bool accumulate;
} ByteProduct;

/* One row, rounded to whole numbers from -127 to 127. Its codes lie BLOCK at a time. */
typedef struct {
    float step; /* NaN if a value was not finite */
    float sum;  /* of the codes */
} RoundedRow;

/* The whole depth of a product with ternary weights. A panel of `right` is `runs` lines, each with
 * a word of base/ternary.h for every column. Every sum is a whole number below 2^24, so floats
 * hold it exactly, in any order, until both steps scale it. */
typedef struct {
    size_t rows, panels, runs;
    const int8_t *left;
    size_t left_stride; /* from one block of a row to its next; rows are neighbours */
    const RoundedRow *left_rows;
    const uint8_t *right;
    size_t panel_stride;
    float step;
    Target sums;
} TernaryProduct;

/* The target may be the source itself. */
typedef struct {
    MapOp op;
    size_t rows, columns;
    Source source, operand;
    Target target;
} Map;

/* The greater of the floor and source x factor + bias + addend, each step rounded as by a Map. The
 * values of `factor` and `addend` may be NULL. */
typedef struct {
    size_t rows, columns;
    Source source, factor, bias, addend;
    float floor;
    Target target;
} Affine;

/* Layer norm if `centred`, else RMS norm. `bias` may be NULL. */
typedef struct {
    size_t rows, columns;
    Source source;
    Target target;
    const float *weight, *bias;
    float epsilon;
    bool centred;
} Norm;

/* Of all the values together. Each MOMENT_ROWS rows are summed apart, and those sums by Kahan's
 * method, so that the many pixels of a picture lose no more to rounding than a row does. */
typedef struct {
    float mean, variance;
} Moments;

enum {
    MOMENT_ROWS = 32
};

/* Turns pairs of each head's channels: i with i + half, or else each with its neighbour. A table
 * row is the cosines, then the sines. */
typedef struct {
    size_t rows, heads, head_size;
    Source source, table;
    Target target;
    bool pairs_neighbours;
} Rotation;

/* One row of a depthwise convolution: a chain of fused multiply-adds over the taps. */
typedef struct {
    size_t taps, columns;
    const float *const *sources; /* a row for each tap */
    Source weights;
    float *target;
} Depthwise;

/* Some columns of one head of the gated delta recurrence. Each row takes the state S through
 * S = decay S + key strength (value - decay key S), and gives query S. A sum over S is a chain for
 * its even lines plus one for its odd lines. */
typedef struct {
    size_t rows, key_size, columns;
    Source queries, keys, values;
    const float *strengths, *decays; /* one for each row */
    float *state;                    /* [panel][key_size][PANEL] */
    Target target;
} Recurrence;

/* One block of keys of a running softmax, in base 2. Scores become 2^(score - peak), and each row's
 * peak, total and earlier outputs are brought up to date. A hidden key scores minus infinity.
 * Both widths are multiples of LANES. */
typedef struct {
    size_t rows, keys, output_columns;
    Target scores, outputs;
    float *peaks, *totals;
} Softmax;

typedef struct {
    const char *isa;

    void (*product_f32)(const Product *product);
    void (*product_i16)(const Product *product);
    void (*quantise)(const Quantisation *quantisation);
    void (*product_i8)(const ByteProduct *product);

    /* Up to BLOCK values. The rest of the block stands for zeros. */
    void (*quantise_bytes)(const float *values, size_t count, ByteBlock *block);

    /* Turns each group by one orthogonal matrix, so a dot product of two mixed rows is unchanged.
     * Zeros complete the last group, and all of it is written. `mixed` may be `values`. */
    void (*mix)(const float *values, size_t count, float *mixed);

    /* A block of an f32 panel to a Q8_0 record. */
    void (*fit_lines)(const float *lines, size_t groups, uint8_t *record);

    /* A record to a block of an f32 panel, and whole groups of that to a block of an i16 one. */
    void (*expand)(ElementType type, const uint8_t *record, size_t groups, float *lines);
    void (*quantise_lines)(const float *lines, size_t count, int16_t *codes, float *scales);

    /* Zeros complete the last LANES codes. `stride` is from one block of them to the next. */
    RoundedRow (*round_row)(const float *values, size_t count, int8_t *codes, size_t stride);
    void (*product_ternary)(const TernaryProduct *product);

    void (*map)(const Map *map);
    void (*affine)(const Affine *affine);
    void (*norm)(const Norm *norm);
    Moments (*moments)(size_t rows, size_t columns, Source source);
    void (*rotate)(const Rotation *rotation);
    void (*softmax)(const Softmax *softmax);

    void (*depthwise)(const Depthwise *depthwise);
    void (*recur)(const Recurrence *recurrence);

    /* Each value x becomes exp(rate softplus(x)). */
    void (*decay)(float rate, size_t count, float *values);

    /* Moves words without reading them as numbers. Strides are in bytes. */
    void (*transpose)(size_t rows, size_t columns, const uint8_t *source, size_t source_stride,
                      uint8_t *target, size_t target_stride);

    /* A patch's pixels to its points, and its points to 4 pixels. `channels` is a multiple of
     * LANES, and pixels go row by row. */
    void (*winograd_input)(size_t channels, const float *const *pixels, Target points);
    void (*winograd_output)(size_t channels, Source points, float *const *pixels);
} Kernels;

/* Fails if this processor or build lacks the instruction set. */
bool kernels_select(Kernels *kernels, sinew_isa isa, Error *error);

bool has_avx_vnni(void);
void kernels_add_avx2(Kernels *kernels, bool has_vnni);
void kernels_add_avx512(Kernels *kernels, bool has_vnni);

/* Each has those before it. */
typedef enum {
    NEON_PLAIN,
    NEON_DOT,
    NEON_I8MM
} NeonTier;

NeonTier best_neon_tier(void);
void kernels_add_neon(Kernels *kernels, NeonTier tier);

#endif
