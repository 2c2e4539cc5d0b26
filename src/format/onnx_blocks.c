#include "format/onnx_blocks.h"

#include "base/blocks.h"
#include "format/onnx_inputs.h"

/* The places of the inputs, of which both operators have the second and third. */
enum {
    SCALES = 2,
    ZEROS = 3,
    GROUP_INDICES = 4
};

enum {
    LARGEST_SIDE = 1 << 24
};

typedef struct {
    OnnxData *data;
    const OnnxGraph *graph;
    const OnnxNode *node;
} Operands;

static bool refuse(Operands of, sinew_status status, const char *cause)
{
    return fail(of.graph->error, status, "%s: %s node \"%.200s\" has %s", of.graph->path,
                of.node->op, of.node->name, cause);
}

/* NULL if it is absent, or after an error. */
static OnnxConstant *operand(Operands of, size_t index, bool is_required)
{
    OnnxInput input = onnx_input(of.graph, of.node, index);
    if ((input.is_given || is_required) && (!input.constant || input.is_transposed))
        refuse(of, SINEW_UNSUPPORTED, "a weight that is not stored in the file as it is used");
    return input.constant && onnx_bytes(of.data, of.graph, input.constant) ? input.constant : NULL;
}

static bool read_coding(Operands of, int64_t usual_size, Blocks *blocks)
{
    int64_t bits = onnx_attribute(of.node, "bits", 4);
    int64_t size = onnx_attribute(of.node, "block_size", usual_size);
    Listing cause = {0};
    if (bits != 4 && bits != 8)
        listing_add(&cause, "bits = %lld, but sinew reads only 4 and 8", (long long)bits);
    else if (size < HALF_GROUP || size > LARGEST_SIDE || (size & (size - 1)) != 0)
        listing_add(&cause, "block_size = %lld, which is no power of two from 16", (long long)size);
    if (*cause.text)
        return refuse(of, SINEW_UNSUPPORTED, cause.text);

    *blocks = (Blocks){.bits = (unsigned)bits, .size = (size_t)size};
    blocks->usual_zero = (float)(1 << (bits - 1));
    return true;
}

static bool read_zeros(Operands of, const OnnxConstant *zeros, Blocks *blocks)
{
    size_t rows = blocks->scales.rows;
    size_t row_blocks = blocks->scales.columns;
    size_t count = shape_elements(zeros->shape);
    ElementType type = onnx_real_type(zeros);

    bool fits = count == rows * row_blocks;
    if (type != ELEMENT_OTHER) {
        blocks->float_zeros = matrix_dense(type, zeros->bytes, rows, row_blocks);
    } else if (zeros->type == ONNX_UINT8) {
        /* Each row starts a byte. */
        blocks->packed_zeros = zeros->bytes;
        blocks->row_zeros = round_up(row_blocks, 8 / blocks->bits);
        fits = !blocks->is_signed && count == rows * blocks->row_zeros * blocks->bits / 8;
    } else {
        blocks->packed_zeros = zeros->bytes;
        blocks->row_zeros = row_blocks;
        fits &= blocks->bits == 4 && zeros->type == (blocks->is_signed ? ONNX_INT4 : ONNX_UINT4);
    }
    return fits || refuse(of, SINEW_BAD_FILE, "zero points that do not fit its blocks");
}

/* `blocks` has its codes. */
static Matrix finish(Operands of, Blocks blocks, size_t rows, size_t columns)
{
    const OnnxConstant *scales = operand(of, SCALES, true);
    const OnnxConstant *zeros = operand(of, ZEROS, false);
    size_t row_blocks = divide_up(blocks.row_codes, blocks.size);
    if (scales && (onnx_real_type(scales) == ELEMENT_OTHER ||
                   shape_elements(scales->shape) != size_product(rows, row_blocks)))
        refuse(of, SINEW_BAD_FILE, "scales that are not one float for each block");

    Blocks *kept = region_allocate(&of.data->region, 1, sizeof *kept, of.graph->error);
    if (!scales || !kept || failed(of.graph->error))
        return (Matrix){0};

    *kept = blocks;
    kept->scales = matrix_dense(onnx_real_type(scales), scales->bytes, rows, row_blocks);
    return !zeros || read_zeros(of, zeros, kept) ? blocks_matrix(kept, columns) : (Matrix){0};
}

static size_t count_codes(const OnnxConstant *codes, unsigned bits)
{
    return shape_elements(codes->shape) * onnx_bits(codes) / bits;
}

Matrix read_matmul_nbits(OnnxData *data, const OnnxGraph *graph, const OnnxNode *node)
{
    Operands of = {data, graph, node};
    if (onnx_input(graph, node, GROUP_INDICES).is_given)
        refuse(of, SINEW_UNSUPPORTED, "g_idx, an order of blocks that sinew does not read");
    if (onnx_attribute(node, "weight_prepacked", 0) != 0)
        refuse(of, SINEW_UNSUPPORTED,
               "weight_prepacked, whose tiles for a GPU sinew does not read");

    Blocks blocks;
    OnnxConstant *codes = read_coding(of, 0, &blocks) ? operand(of, 1, true) : NULL;
    if (!codes)
        return (Matrix){0};

    size_t rows = (size_t)onnx_attribute(node, "N", 0);
    size_t columns = (size_t)onnx_attribute(node, "K", 0);
    blocks.codes = codes->bytes;
    blocks.row_codes = round_up(columns, blocks.size);
    if (codes->type != ONNX_UINT8 ||
        count_codes(codes, blocks.bits) != size_product(rows, blocks.row_codes) ||
        (codes->shape.rank > 1 && codes->shape.sides[0] != rows))
        refuse(of, SINEW_BAD_FILE, "codes that do not fit its K, N, bits and block_size");

    codes->columns = columns;
    return finish(of, blocks, rows, columns);
}

Matrix read_gather_block_quantized(OnnxData *data, const OnnxGraph *graph, const OnnxNode *node)
{
    const int64_t usual_size = 128;
    Operands of = {data, graph, node};
    int64_t axis = onnx_attribute(node, "quantize_axis", 1);
    if (onnx_attribute(node, "gather_axis", 0) != 0 || (axis != 1 && axis != -1))
        refuse(of, SINEW_UNSUPPORTED, "a gather_axis or quantize_axis other than 0 and 1");

    Blocks blocks;
    const OnnxConstant *codes = read_coding(of, usual_size, &blocks) ? operand(of, 0, true) : NULL;
    if (!codes)
        return (Matrix){0};

    /* Only bytes count from the middle by default. ONNX's own 4-bit types count from 0. */
    bool has_nibbles = onnx_bits(codes) == 4 && blocks.bits == 4;
    blocks.codes = codes->bytes;
    blocks.is_signed = codes->type == ONNX_INT4;
    if (codes->type == ONNX_UINT4)
        blocks.usual_zero = 0;

    size_t rows = codes->shape.rank > 1 ? codes->shape.sides[0] : 1;
    blocks.row_codes = count_codes(codes, blocks.bits) / rows;
    if ((codes->type != ONNX_UINT8 && !has_nibbles) || blocks.row_codes * blocks.bits % 8 != 0)
        refuse(of, SINEW_UNSUPPORTED, "rows that are not whole bytes of UINT8, UINT4 or INT4");
    return finish(of, blocks, rows,
                  smaller(codes->columns ? codes->columns : SIZE_MAX, blocks.row_codes));
}
