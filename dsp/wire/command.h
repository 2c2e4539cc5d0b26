/* What the host asks of the DSP: a list of commands over regions of shared memory.
 *
 * A value is dense rows of IEEE floats, as on the CPU. Every field is 32 bits wide, so that the
 * layout is the same for both processors. */
#ifndef SINEW_WIRE_COMMAND_H
#define SINEW_WIRE_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

enum {
    VECTOR_BYTES = 128, /* also the DSP's cache line */
    COMMAND_INPUTS = 4,
    COMMAND_STEPS = 4,
    MOST_DSP_THREADS = 16
};

/* A region's role decides who may write it, and when caches are maintained for it. Each starts at a
 * multiple of VECTOR_BYTES, and may be read for two vectors past its end. */
typedef enum {
    REGION_NONE,
    REGION_WEIGHTS, /* the host writes it once */
    REGION_INPUTS,  /* the host writes it for each call */
    REGION_OUTPUTS, /* the host reads it after each call */
    REGION_SCRATCH, /* values, caches and states, which only the DSP sees */
    REGION_WORK,    /* for the insides of one command; no place may name it */
    REGION_COUNT
} RegionRole;

/* Packed weights, tables, caches and states are aligned to VECTOR_BYTES, and rows to a float. */
typedef struct {
    uint32_t region, offset;
} Place;

/* With the inputs of each. */
typedef enum {
    DSP_COPY,        /* first rows, and any that follow them */
    DSP_MAP,         /* x */
    DSP_PRODUCT,     /* x, packed weight */
    DSP_POOL,        /* x */
    DSP_NORM,        /* x, weight, any bias */
    DSP_ROPE,        /* x, table */
    DSP_CACHE,       /* keys, values; the result is the whole cache */
    DSP_ATTENTION,   /* queries, keys or a cache, values, any visible ranges */
    DSP_GATHER,      /* table, indices */
    DSP_GROUP_NORM,  /* x, weight, bias */
    DSP_CAUSAL_CONV, /* x, a row of weights for each tap */
    DSP_DELTA,       /* queries beside keys and values, strengths, paces, a row of rates */
    DSP_SLICE,       /* x */
    DSP_OPERATION_COUNT
} DspOperation;

typedef enum {
    STEP_COPY,
    STEP_RELU,
    STEP_SILU,
    STEP_GELU,
    STEP_GELU_TANH,
    STEP_MISH,
    STEP_SIGMOID,
    STEP_TANH,

    /* These take an operand. */
    STEP_ADD,
    STEP_MULTIPLY,
    STEP_MAXIMUM,
    STEP_KIND_COUNT
} StepKind;

typedef struct {
    uint32_t kind;
    uint32_t is_broadcast; /* the operand is one row */
    Place operand;
} Step;

/* A window that slides over a picture. A projection's is 1 x 1, over a picture 1 wide. */
typedef struct {
    uint32_t height, width, channels;
    uint32_t size, stride, padding, dilation;
    uint32_t is_line; /* the picture and the window are 1 high, with no padding above or below */
} Sweep;

typedef enum {
    WEIGHT_WORDS,
    WEIGHT_BYTES,
    WEIGHT_NIBBLES,
    WEIGHT_TERNARY,
    WEIGHT_KIND_COUNT
} WeightKind;

typedef struct {
    uint32_t kind;
    uint32_t is_precise; /* more passes add what rounding took from the operands */

    /* Of bytes and nibbles. */
    uint32_t has_offsets, has_half_groups;
} WeightForm;

typedef enum {
    TABLE_F32,
    TABLE_F16,
    TABLE_BF16,
    TABLE_SCALED,
    TABLE_SCALED_WITH_OFFSETS,
    TABLE_KIND_COUNT
} TableKind;

/* Of the gated delta recurrence. The command's channels give the count of value heads. */
typedef struct {
    uint32_t key_heads, key_size, value_size;
    uint32_t is_tiled; /* value heads go round the key heads, instead of sharing them in runs */
} DeltaShape;

typedef struct {
    uint32_t operation;
    uint32_t rows, channels; /* that it writes */
    Place result;
    Place inputs[COMMAND_INPUTS];

    uint32_t step_count; /* of a map, a product, a group norm or a causal convolution */
    Step steps[COMMAND_STEPS];

    union {
        struct {
            uint32_t first_rows;
        } copy;
        struct {
            uint32_t first, of; /* channels */
        } slice;
        struct {
            Sweep sweep;
            WeightForm form;
            uint32_t joins_previous; /* it has the same input, which may be quantised once */
        } product;
        Sweep pool;
        struct {
            uint32_t width,
                is_centred; /* a group norm has a group's width, and is always centred */
            float epsilon;
        } norm;
        struct {
            uint32_t head_size, pairs_neighbours;
            uint32_t turned; /* channels, at the start of each head */
        } rope;
        struct {
            uint32_t head_size, kept_rows;
        } cache;
        struct {
            uint32_t head_size, keys, key_heads, is_cached;
            float gain; /* of scores, into powers of two */
        } attention;
        struct {
            uint32_t kind, table_rows, table_channels;
        } gather;
        struct {
            Place
                state; /* in REGION_SCRATCH. The command reads it, and leaves the next one there. */
            uint32_t starts_empty; /* whatever the state holds */
            union {
                uint32_t taps;
                DeltaShape delta;
            };
        } recurrent;
    };
} Command;

typedef enum {
    DSP_OK,
    DSP_BAD_CALL,    /* its regions or its version */
    DSP_BAD_COMMAND, /* nothing has run */
    DSP_BAD_INDEX,   /* of a table's row, or of a key */
    DSP_NOT_FINITE,
    DSP_CANCELLED
} DspStatus;

/* For a call that is timed, one for each command. A job's first command has all of its cost. */
typedef struct {
    uint32_t nanoseconds_low, nanoseconds_high;
    uint32_t packets;  /* of the calling thread; only an emulator counts them */
    uint32_t job_size; /* 0 for a job's later commands */
} CommandCost;

/* Whole rows, joined or moved. */
static inline Command copy_command(Place result, Place source, uint32_t rows, uint32_t channels)
{
    return (Command){.operation = DSP_COPY,
                     .rows = rows,
                     .channels = channels,
                     .result = result,
                     .inputs = {source},
                     .copy = {rows}};
}

/* The least that REGION_WORK must hold. It never shrinks when the command's rows or keys grow. */
uint64_t command_work_bytes(const Command *command, uint32_t threads);

#endif
