#include "models/import/onnx_weights.h"

#include <math.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "base/strings.h"
#include "format/onnx_names.h"

typedef struct {
    Onnx *onnx;
    Json text; /* the decoder's config */
    const char *source;
    Error *error;
} Restoration;

/* With `length` characters at its end replaced. */
static Path renamed(const char *name, size_t length, const char *end)
{
    return path_format("%.*s%s", (int)(strlen(name) - length), name, end);
}

/* ---- Joined projections ---- */

/* Some rows of a weight, or some values of a bias. */
static void add_part(const Restoration *r, OnnxWeight whole, const char *name, Span outputs)
{
    bool is_bias = whole.tensor.shape.rank == 1;
    Matrix part = is_bias ? matrix_transposed(*whole.tensor.rows) : *whole.tensor.rows;
    part.data = matrix_row(&part, outputs.first);
    part.rows = outputs.count;

    Shape shape = whole.tensor.shape;
    shape.sides[0] = outputs.count;
    OnnxWeight *added =
        onnx_add_matrix(r->onnx, name, is_bias ? matrix_transposed(part) : part, shape, r->error);
    if (added) {
        added->role = whole.role;
        added->tensor.is_spare = whole.tensor.is_spare;
    }
}

/* Heads may differ in size from layer to layer, and queries may come with gates. So the size is
 * taken from the width that the layer's output projection takes in. */
static size_t key_rows(const Restoration *r, const char *name, size_t layer_length)
{
    size_t heads = json_size(json_field(r->text, "num_attention_heads"), 1);
    size_t key_heads = json_size(json_field(r->text, "num_key_value_heads"), heads);
    Path output = path_format("%.*sself_attn.o_proj.weight", (int)layer_length, name);
    for (size_t i = 0; i < r->onnx->count; i++)
        if (strcmp(r->onnx->weights[i].tensor.name, output.text) == 0)
            return size_product(r->onnx->weights[i].tensor.shape.sides[1] / heads, key_heads);
    return 0;
}

/* Returns whether the weight was one of joined projections, and has been added in parts. */
static bool split(const Restoration *r, OnnxWeight whole)
{
    const char *name = whole.tensor.name;
    const char *rest = within_layer(name);
    size_t outputs = whole.tensor.shape.sides[0];
    bool has_heads = rest && starts_with(rest, "self_attn.qkv_proj.");
    if ((!has_heads && !(rest && starts_with(rest, "mlp.gate_up_proj."))) ||
        (whole.role != ONNX_PRODUCT && whole.tensor.shape.rank != 1))
        return false;

    static const char *const modules[2][3] = {
        {"mlp.gate_proj", "mlp.up_proj"},
        {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}};
    size_t later = has_heads ? key_rows(r, name, (size_t)(rest - name)) : outputs / 2;
    size_t parts = has_heads ? 3 : 2;
    if (later == 0 || size_product(later, parts - 1) >= outputs)
        return false;

    Span part = {0, outputs - (parts - 1) * later};
    for (size_t i = 0; i < parts; i++, part = (Span){part.first + part.count, later}) {
        Path end = path_format("%s%s", modules[has_heads][i], strrchr(rest, '.'));
        add_part(r, whole, renamed(name, strlen(rest), end.text).text, part);
    }
    return true;
}

/* ---- Vectors that were worked out in advance ---- */

/* Whether the architecture's norms multiply by 1 + w, and this is w of such a norm. */
static bool adds_one(const Restoration *r, const char *name)
{
    const char *type = json_text(json_field(r->text, "model_type"), "");
    const char *rest = within_layer(name);
    bool is_norm = rest ? ends_with(rest, "norm.weight") && !starts_with(rest, "linear_attn.")
                        : strcmp(name, "norm.weight") == 0;
    return is_norm && starts_with(type, "qwen3_5");
}

/* Returns whether the weight was 1 + w or -exp(A_log), and has been added as it was before. */
static bool unfold(const Restoration *r, OnnxWeight folded)
{
    const Tensor *tensor = &folded.tensor;
    bool is_rate = ends_with(tensor->name, ".neg_exp_A");
    if (!is_rate && !(folded.role == ONNX_FACTOR && adds_one(r, tensor->name)))
        return false;

    size_t count = shape_elements(tensor->shape);
    float *values = region_allocate(&r->onnx->data.region, count, sizeof *values, r->error);
    if (!values)
        return false;

    tensor_read(tensor, values);
    for (size_t i = 0; i < count; i++) {
        if (is_rate && !(values[i] < 0 && isfinite(values[i])))
            return fail(r->error, SINEW_BAD_FILE, "%s: tensor %s must be negative and finite",
                        r->source, tensor->name);
        values[i] = is_rate ? (float)logarithm(-(double)values[i]) : values[i] - 1;
    }

    Path name = renamed(tensor->name, is_rate ? strlen("neg_exp_A") : 0, is_rate ? "A_log" : "");
    onnx_add_matrix(r->onnx, name.text, matrix_dense(ELEMENT_F32, values, 1, count), SHAPE(count),
                    r->error);
    return true;
}

/* ---- The set ---- */

static bool are_equal(const Tensor *a, const Tensor *b, Error *error)
{
    const Matrix *first = a->rows;
    const Matrix *second = b->rows;
    if (!shapes_equal(a->shape, b->shape))
        return false;
    if (!first->blocks && first->data == second->data && first->row_step == second->row_step)
        return true;

    size_t size = first->columns * sizeof(float);
    float *rows = allocate(2, size, error);
    bool is_so = rows != NULL;
    for (size_t row = 0; is_so && row < first->rows; row++) {
        matrix_read_row(first, row, rows);
        matrix_read_row(second, row, rows + first->columns);
        is_so = memcmp(rows, rows + first->columns, size) == 0;
    }
    free(rows);
    return is_so;
}

/* Both branches of an If have the weights, and several nodes may use one. */
static void merge_copies(TensorSet *set, Error *error)
{
    tensor_set_sort(set);
    size_t count = 0;
    for (size_t i = 0; i < set->count && !failed(error); i++) {
        const Tensor *tensor = &set->tensors[i];
        Tensor *last = &set->tensors[count - (count > 0)];
        if (count == 0 || strcmp(last->name, tensor->name) != 0)
            set->tensors[count++] = *tensor;
        else if (are_equal(last, tensor, error))
            last->is_spare &= tensor->is_spare;
        else
            error_set(error, SINEW_BAD_FILE, "%s has two different tensors for %s", set->source,
                      tensor->name);
    }
    set->count = count;
}

/* The builder leaves out a bias that is all zeros, even where the config has one. */
static void offer_zero_biases(const Restoration *r, TensorSet *set)
{
    static const float zero = 0;
    size_t count = r->onnx->count;
    size_t offered = 0;
    for (size_t i = 0; i < count; i++) {
        OnnxWeight weight = r->onnx->weights[i];
        if (weight.role != ONNX_PRODUCT || !within_layer(weight.tensor.name))
            continue;

        Path name = renamed(weight.tensor.name, strlen("weight"), "bias");
        Matrix zeros = {ELEMENT_F32, &zero, 1, weight.tensor.shape.sides[0], .row_step = 0};
        OnnxWeight *bias =
            tensor_set_find(set, name.text)
                ? NULL
                : onnx_add_matrix(r->onnx, name.text, zeros, SHAPE(zeros.columns), r->error);
        if (bias) {
            bias->tensor.is_spare = true;
            set->tensors[set->count + offered++] = bias->tensor;
        }
    }
    set->count += offered;
}

bool restore_checkpoint(Onnx *onnx, Json config, TensorSet *set)
{
    Json text = json_field(config, "text_config");
    Restoration r = {onnx, text.value ? text : config, set->source, config.error};

    /* What replaces a weight is added at the end, and the last of all then takes its place. */
    for (size_t i = onnx->count; i-- > 0 && !failed(r.error);)
        if (split(&r, onnx->weights[i]) || unfold(&r, onnx->weights[i]))
            onnx->weights[i] = onnx->weights[--onnx->count];

    set->wrappers = ONNX_WRAPPERS;
    set->tensors = region_allocate(&onnx->data.region, 2 * onnx->count, sizeof(Tensor), r.error);
    if (failed(r.error))
        return false;

    for (size_t i = 0; i < onnx->count; i++)
        if (onnx->weights[i].role != ONNX_ROTARY || is_parameter_name(onnx->weights[i].tensor.name))
            set->tensors[set->count++] = onnx->weights[i].tensor;
    tensor_set_sort(set);
    offer_zero_biases(&r, set);
    merge_copies(set, r.error);
    return !failed(r.error);
}

bool holds_patch_embedding(const TensorSet *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (strstr(set->tensors[i].name, "patch_embed"))
            return true;
    return false;
}

/* ---- Rotations ---- */

static double value_at(const Matrix *matrix, size_t row, size_t column)
{
    float value;
    matrix_read_part(matrix, row, (Span){column, 1}, &value);
    return value;
}

/* A table has a row for each position, with half a head's angles or with those twice. The margin is
 * for one that is in bf16, and for angles that were worked out in f32. */
static bool holds_rotations(const Tensor *tensor, const Rotary *rotary)
{
    const double margin = 1e-2;
    size_t half = rotary->size / 2;
    size_t count = shape_elements(tensor->shape);
    size_t width = count == half ? half : tensor->shape.sides[larger(tensor->shape.rank, 1) - 1];
    if (half == 0 || (width != half && width != 2 * half))
        return false;

    Matrix table = matrix_dense(tensor->type, tensor->data, count / width, width);
    bool has_cosines = value_at(&table, 0, 0) > 0.5;
    bool is_so = true;
    for (size_t i = 0; i < width; i++) {
        double frequency = rotary->frequencies[i % half];
        if (table.rows == 1)
            is_so &= fabs(value_at(&table, 0, i) - frequency) <= margin * frequency + 1e-7;

        for (size_t position = 1; position < table.rows; position = 3 * position + 1) {
            double angle = (double)position * frequency;
            SineCosine turn = sine_cosine(angle);
            double expected = has_cosines ? turn.cosine : turn.sine;
            is_so &= fabs(value_at(&table, position, i) - expected) <= margin + 1e-6 * angle;
        }
    }
    return is_so;
}

bool check_onnx_rotations(const Onnx *onnx, const TextConfig *text, const char *source,
                          Error *error)
{
    for (size_t i = 0; i < onnx->count; i++) {
        const Tensor *tensor = &onnx->weights[i].tensor;
        bool is_known = onnx->weights[i].role != ONNX_ROTARY;
        for (size_t k = 0; k < MAX_ROTARIES; k++)
            is_known = is_known || holds_rotations(tensor, &text->rotaries[k]);
        if (!is_known)
            return fail(
                error, SINEW_BAD_FILE,
                "%s: tensor %.200s has other rotary positions than config.json's rope_theta "
                "and rope_scaling give",
                source, tensor->name);
    }
    return true;
}
