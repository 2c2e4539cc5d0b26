#include "format/onnx.h"

#include <stdlib.h>

#include "base/bits.h"
#include "base/strings.h"
#include "format/limits.h"
#include "format/onnx_blocks.h"
#include "format/onnx_inputs.h"
#include "format/onnx_names.h"

enum {
    GEMM_BIAS = 2,
    MATMUL_NBITS_BIAS = 5,
    MOST_STEERING_BYTES = 64, /* a longer tensor of bytes holds codes */

    /* A byte holds two codes, which both branches of an If may use in a loop. */
    MOST_VALUES_IN_A_BYTE = 32,
    SPARE_VALUES = 1 << 24
};

typedef struct {
    Onnx *onnx;
    OnnxGraph graph;
    bool is_decoder;
    Error *error;
} Import;

OnnxWeight *onnx_add_matrix(Onnx *onnx, const char *name, Matrix matrix, Shape shape, Error *error)
{
    OnnxWeight *all = grow(onnx->weights, &onnx->capacity, onnx->count + 1, sizeof *all, error);
    if (!all)
        return NULL;
    onnx->weights = all;

    const char *kept = region_format(&onnx->data.region, error, "%s", name);
    Matrix *rows = region_allocate(&onnx->data.region, 1, sizeof *rows, error);
    if (!kept || !rows || failed(error))
        return NULL;

    *rows = matrix;
    Tensor tensor = {kept, matrix.type, "ONNX", shape, matrix.data, .rows = rows};
    all[onnx->count] = (OnnxWeight){tensor, ONNX_OTHER};
    return &all[onnx->count++];
}

/* Each use of a tensor may be read through or copied, so many uses must not multiply the work. */
static bool count_use(Import *import, Shape shape)
{
    Onnx *onnx = import->onnx;
    onnx->values = size_sum(onnx->values, shape_elements(shape));
    if (onnx->values > onnx->data.bytes * MOST_VALUES_IN_A_BYTE + SPARE_VALUES)
        return fail(import->error, SINEW_UNSUPPORTED, "%s uses far more values than it stores",
                    import->graph.path);
    return check_limit(import->graph.path, onnx->count + 1, MAX_TENSORS, "uses of tensors",
                       import->error);
}

static OnnxWeight *add_weight(Import *import, const char *name, OnnxRole role, Matrix matrix,
                              Shape shape)
{
    if (!count_use(import, shape))
        return NULL;

    OnnxWeight *weight =
        onnx_add_matrix(import->onnx, checkpoint_name(name).text, matrix, shape, import->error);
    if (weight)
        weight->role = role;
    return weight;
}

static Matrix read_floats(Import *import, OnnxConstant *constant)
{
    const uint8_t *bytes = onnx_bytes(&import->onnx->data, &import->graph, constant);
    return tensor_matrix(
        &(Tensor){.type = onnx_real_type(constant), .shape = constant->shape, .data = bytes});
}

static bool is_op(const OnnxNode *node, const char *op)
{
    return strcmp(node->op, op) == 0;
}

static bool holds_floats(const OnnxConstant *constant)
{
    return constant && onnx_real_type(constant) != ELEMENT_OTHER;
}

static bool is_rotary(const char *name, const OnnxNode *node)
{
    const char *path = node && !is_parameter_name(name) ? node->name : "";
    return strstr(name, "cos_cache") || strstr(name, "sin_cache") || strstr(name, "inv_freq") ||
           strstr(name, "rotary") || strstr(path, "rotary");
}

/* ---- Projections and tables ---- */

static void add_bias(Import *import, const OnnxNode *node, size_t index, const char *module)
{
    OnnxInput bias = onnx_input(&import->graph, node, index);
    if (!bias.is_given)
        return;

    if (holds_floats(bias.constant))
        add_weight(import, path_format("%s.bias", module).text, ONNX_OTHER,
                   read_floats(import, bias.constant), bias.constant->shape);
    else
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s: the bias of node \"%.200s\" is not stored as floats", import->graph.path,
                  node->name);
}

/* A product's weight is its second input, and a table is a gather's first. */
static void add_rows(Import *import, const OnnxNode *node, size_t index, Matrix rows, bool is_again)
{
    const char *input = onnx_input(&import->graph, node, index).name;
    if (failed(import->error))
        return;

    Path module = onnx_weight_module(node, input);
    if (!*module.text) {
        error_set(
            import->error, SINEW_UNSUPPORTED,
            "%s: neither tensor %.200s nor its node \"%.200s\" is named for its module; export "
            "with onnxruntime-genai's builder, or with torch.onnx.export(dynamo=False)",
            import->graph.path, input, node->name);
        return;
    }

    OnnxWeight *weight =
        add_weight(import, path_format("%s.weight", module.text).text,
                   index ? ONNX_PRODUCT : ONNX_OTHER, rows, SHAPE(rows.rows, rows.columns));

    /* A module that runs twice is "name_1" the second time. */
    if (weight)
        weight->tensor.is_spare = is_again;
    if (index)
        add_bias(import, node, is_op(node, "MatMulNBits") ? MATMUL_NBITS_BIAS : GEMM_BIAS,
                 module.text);
}

static void read_quantised(Import *import, const OnnxNode *node, bool is_product)
{
    const OnnxConstant *codes = onnx_input(&import->graph, node, is_product).constant;
    bool is_again = codes && codes->is_read;
    OnnxData *data = &import->onnx->data;
    add_rows(import, node, is_product,
             is_product ? read_matmul_nbits(data, &import->graph, node)
                        : read_gather_block_quantized(data, &import->graph, node),
             is_again);
}

static bool is_one(const OnnxNode *node, const char *factor)
{
    return onnx_attribute(node, factor, bits_from_float(1)) == bits_from_float(1);
}

/* Returns whether the node is a projection by a module's floats, or a gather of them. */
static bool read_plain(Import *import, const OnnxNode *node)
{
    bool is_product = is_op(node, "MatMul") || is_op(node, "Gemm") || is_op(node, "FusedMatMul");
    OnnxInput input = onnx_input(&import->graph, node, is_product);
    if ((!is_product && !is_op(node, "Gather")) || !holds_floats(input.constant) ||
        input.constant->shape.rank != 2 || input.is_reshaped || is_rotary(input.name, node) ||
        (is_parameter_name(input.name) && !strstr(input.name, ".weight")))
        return false;

    if (!is_one(node, "alpha") || !is_one(node, "beta") || onnx_attribute(node, "axis", 0) != 0)
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s: %s node \"%.200s\" has an alpha, beta or axis that sinew does not apply",
                  import->graph.path, node->op, node->name);

    bool is_again = input.constant->is_read;
    bool wants_columns = is_product && !onnx_attribute(node, "transB", 0);
    Matrix rows = read_floats(import, input.constant);
    add_rows(import, node, is_product,
             wants_columns != input.is_transposed ? matrix_transposed(rows) : rows, is_again);
    return true;
}

/* ---- Every other tensor ---- */

/* Whether leaving it out would change nothing: builders write such biases and gains. */
static bool is_neutral(const OnnxWeight *weight)
{
    const Matrix *matrix = weight->tensor.rows;
    float neutral = weight->role == ONNX_FACTOR ? 1 : 0;
    bool is_so = matrix->rows == 1 && (neutral == 1 || ends_with(weight->tensor.name, "bias"));
    for (size_t i = 0; is_so && i < matrix->columns; i++) {
        float value;
        matrix_read_part(matrix, 0, (Span){i, 1}, &value);
        is_so = value == neutral;
    }
    return is_so;
}

/* An exporter that folds 1 + w, or a cast, loses the name. The node still has its module's. */
static Path name_by_use(const char *name, const OnnxNode *node, OnnxRole role)
{
    Path module = node ? onnx_node_module(node) : (Path){0};
    if (!node || !*module.text || is_parameter_name(name) || role == ONNX_ROTARY)
        return path_format("%s", name);

    if (role == ONNX_FACTOR)
        return path_format("%s.weight", module.text);
    return is_op(node, "Add") ? path_format("%s.bias", module.text) : path_format("%s", name);
}

static OnnxRole role_by_use(const char *name, const OnnxNode *node)
{
    bool multiplies =
        node && (is_op(node, "Mul") || strstr(node->op, "Norm") || strstr(node->op, "Attention"));
    if (is_rotary(name, node))
        return ONNX_ROTARY;
    return multiplies && !ends_with(name, "bias") ? ONNX_FACTOR : ONNX_OTHER;
}

static bool holds_codes(const OnnxConstant *constant)
{
    const uint64_t first_narrow_float = 17;
    return !holds_floats(constant) && shape_elements(constant->shape) > MOST_STEERING_BYTES &&
           (onnx_bits(constant) > 0 || constant->type >= first_narrow_float);
}

/* `node` is NULL if none uses it. */
static void read_other(Import *import, OnnxConstant *constant, const char *name,
                       const OnnxNode *node)
{
    if (holds_codes(constant))
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s: tensor %.200s holds codes for %.100s, but sinew reads only those of "
                  "MatMulNBits and GatherBlockQuantized",
                  import->graph.path, name, node ? node->op : "no operator");

    size_t count = shape_elements(constant->shape);
    if (!holds_floats(constant) || count == 0 || (count == 1 && !is_parameter_name(name)))
        return;

    OnnxRole role = role_by_use(name, node);
    OnnxWeight *weight = add_weight(import, name_by_use(name, node, role).text, role,
                                    read_floats(import, constant), constant->shape);
    if (!weight)
        return;

    /* A tower's positions follow from its config, or from frequencies that have their own name. */
    weight->tensor.is_spare = role == ONNX_ROTARY || count == 1 || is_neutral(weight);
    if (role == ONNX_ROTARY && !import->is_decoder)
        weight->role = ONNX_OTHER;
}

static void read_inputs(Import *import, const OnnxNode *node)
{
    for (size_t i = 0; i < node->input_count && !failed(import->error); i++) {
        OnnxInput input = onnx_input(&import->graph, node, i);
        if (input.constant)
            read_other(import, input.constant, input.name, node);
    }
}

/* ---- A whole file ---- */

static void check_operator(const Import *import, const OnnxNode *node)
{
    static const char *const domains[] = {"", "ai.onnx", "com.microsoft", NULL};
    if (!is_listed(domains, node->domain) || is_op(node, "EPContext"))
        error_set(
            import->error, SINEW_UNSUPPORTED,
            "%s has the custom operator %.100s of %.100s, whose weights are in a vendor's own "
            "form; use a pack for the CPU",
            import->graph.path, node->op, node->domain);

    const char *pairing = is_op(node, "RotaryEmbedding") ? "interleaved" : "rotary_interleaved";
    if (onnx_attribute(node, pairing, 0) != 0)
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s: node \"%.200s\" has %s set, so its heads are not in the checkpoint's order",
                  import->graph.path, node->name, pairing);
}

static void read_weights(Import *import)
{
    OnnxGraph *graph = &import->graph;
    for (size_t i = 0; i < graph->node_count; i++)
        check_operator(import, &graph->nodes[i]);

    for (size_t i = 0; i < graph->node_count && !failed(import->error); i++)
        if (is_op(&graph->nodes[i], "MatMulNBits"))
            read_quantised(import, &graph->nodes[i], true);

    for (size_t i = 0; i < graph->node_count && !failed(import->error); i++) {
        const OnnxNode *node = &graph->nodes[i];
        if (is_op(node, "GatherBlockQuantized"))
            read_quantised(import, node, false);
        else if (!is_op(node, "MatMulNBits") && !is_op(node, "Shape") && !onnx_forwards(node) &&
                 !read_plain(import, node))
            read_inputs(import, node);
    }

    for (size_t i = 0; i < graph->constant_count && !failed(import->error); i++)
        if (!graph->constants[i].is_read)
            read_other(import, &graph->constants[i], graph->constants[i].name, NULL);
}

bool onnx_add_file(Onnx *onnx, const char *path, bool is_decoder, Error *error)
{
    Import import = {onnx, .is_decoder = is_decoder, .error = error};
    const MappedFile *file = onnx_data_map(&onnx->data, path, error);
    if (file && onnx_graph_read(&import.graph, file, path, error) &&
        onnx_list_values(&import.graph))
        read_weights(&import);
    onnx_graph_free(&import.graph);
    return !failed(error);
}

void onnx_close(Onnx *onnx)
{
    onnx_data_close(&onnx->data);
    free(onnx->weights);
    *onnx = (Onnx){0};
}
