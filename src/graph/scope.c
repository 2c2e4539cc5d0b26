#include "graph/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "graph/node.h"

Scope root_scope(Graph *graph)
{
    return (Scope){.graph = graph};
}

Scope scope(Scope parent, const char *format, ...)
{
    size_t used = strlen(parent.prefix);
    if (used > 0 && used + 1 < sizeof parent.prefix)
        parent.prefix[used++] = '.';

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parent.prefix + used, sizeof parent.prefix - used, format, arguments);
    va_end(arguments);
    return parent;
}

void rename_parameters(Graph *graph, const Renaming *table, size_t count)
{
    graph->renamings = table;
    graph->renaming_count = count;
}

/* The name as the file has it. */
static Scope stored_name(Scope s, const char *name)
{
    Scope whole = scope(s, "%s", name);
    for (size_t i = 0; i < s.graph->renaming_count; i++) {
        const Renaming *renaming = &s.graph->renamings[i];
        const char *match = strstr(whole.prefix, renaming->ours);
        if (match)
            whole = scope(root_scope(s.graph), "%.*s%s%s", (int)(match - whole.prefix),
                          whole.prefix, renaming->theirs, match + strlen(renaming->ours));
    }

    const char *inner = without_wrappers(s.graph->tensors->wrappers, whole.prefix);
    return *inner ? scope(root_scope(s.graph), "%s", inner) : whole;
}

bool has_parameter(Scope s, const char *name)
{
    return tensor_set_find(s.graph->tensors, stored_name(s, name).prefix) != NULL;
}

static const Tensor *find(Scope s, const char *name)
{
    Scope whole = stored_name(s, name);
    const Tensor *tensor = tensor_set_find(s.graph->tensors, whole.prefix);
    if (!tensor)
        error_set(s.graph->error, SINEW_BAD_FILE, "%s: tensor %s is missing",
                  s.graph->tensors->source, whole.prefix);
    return failed(s.graph->error) ? NULL : tensor;
}

Shape parameter_shape(Scope s, const char *name)
{
    const Tensor *tensor = find(s, name);
    return tensor ? tensor->shape : (Shape){0};
}

static const Tensor *claim(Scope s, const char *name, Shape shape)
{
    const TensorSet *set = s.graph->tensors;
    const Tensor *tensor = find(s, name);
    if (!tensor)
        return NULL;

    if (!shapes_equal(tensor->shape, shape))
        error_set(s.graph->error, SINEW_BAD_FILE,
                  "%s: tensor %s has shape [%s], but the config needs [%s]", set->source,
                  tensor->name, shape_listing(tensor->shape).text, shape_listing(shape).text);
    else if (!element_is_real(tensor->type))
        error_set(s.graph->error, SINEW_UNSUPPORTED,
                  "%s: tensor %s is %s, but weights must be F32, F16, BF16, F64, Q4_0, Q4_1, Q5_0, "
                  "Q5_1, Q8_0, Q4_K, Q5_K, Q6_K or IQ4_NL",
                  set->source, tensor->name, tensor->type_name);

    s.graph->tensor_is_claimed[tensor - set->tensors] = true;
    return failed(s.graph->error) ? NULL : tensor;
}

Value parameter(Scope s, const char *name, Shape shape)
{
    const Tensor *tensor = claim(s, name, shape);
    if (!tensor || !graph_require(s.graph, shape_elements(shape) > 0, "one of its sizes is 0"))
        return NO_VALUE;

    return constant(s.graph, tensor_matrix(tensor));
}

Value parameter_layer(Scope s, const char *name, Shape shape, size_t index)
{
    Value layer = slice_rows(s.graph, parameter(s, name, shape), (Span){index, 1});
    if (layer.id == 0)
        return NO_VALUE;

    Matrix flat = s.graph->nodes[layer.id].matrix;
    Matrix matrix = matrix_dense(flat.type, flat.data, shape.sides[1], shape.sides[2]);
    matrix.update = flat.update;
    return constant(s.graph, matrix);
}

/* What a model computes from such a value may well be finite, and wrong. */
static void refuse_values(Scope s, const Tensor *tensor)
{
    error_set(s.graph->error, SINEW_NOT_FINITE,
              "%s: tensor %s is not finite: it holds NaN or infinity", s.graph->tensors->source,
              tensor->name);
}

float *parameter_copy(Scope s, const char *name, Shape shape)
{
    const Tensor *tensor = claim(s, name, shape);
    float *values = tensor ? graph_floats(s.graph, 1, shape_elements(shape)) : NULL;
    if (!values)
        return NULL;

    tensor_read(tensor, values);
    if (!isfinite(largest_magnitude(values, shape_elements(shape))))
        refuse_values(s, tensor);
    return failed(s.graph->error) ? NULL : values;
}

float *parameter_values(Scope s, const char *name, size_t count)
{
    return parameter_copy(s, name, SHAPE(count));
}

float parameter_bound(Scope s, const char *name)
{
    const Tensor *tensor =
        claim(s, name, parameter_shape(s, name).rank == 0 ? (Shape){0} : SHAPE(1));
    float bound = 0;
    if (tensor)
        tensor_read(tensor, &bound);
    if (tensor && isnan(bound))
        refuse_values(s, tensor);
    return bound;
}

void ignore_parameters(Scope s, const char *start)
{
    const TensorSet *set = s.graph->tensors;
    Scope whole = stored_name(s, start);
    for (size_t i = 0; i < set->count; i++)
        if (strncmp(set->tensors[i].name, whole.prefix, strlen(whole.prefix)) == 0)
            s.graph->tensor_is_claimed[i] = true;
}

bool check_parameters_claimed(Graph *graph)
{
    const TensorSet *set = graph->tensors;
    for (size_t i = 0; i < set->count; i++)
        if (!graph->tensor_is_claimed[i] && !set->tensors[i].is_spare)
            return fail(graph->error, SINEW_BAD_FILE,
                        "%s: tensor %s has no place in the model that the config describes",
                        set->source, set->tensors[i].name);
    return !failed(graph->error);
}
