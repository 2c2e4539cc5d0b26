/* Gives an import's tensors the names and shapes that the model knows. */
#include <string.h>

#include "models/import/import.h"

enum {
    MAX_NUMBERS = 4
};

typedef struct {
    const char *start;
    size_t length;
} Digits;

/* Moves `start` past the pattern, if it matches. */
static bool take_match(const char *pattern, const char **start, Digits numbers[MAX_NUMBERS])
{
    const char *name = *start;
    for (size_t count = 0; *pattern; pattern++) {
        size_t length = *pattern == '#' ? strspn(name, "0123456789") : *pattern == *name;
        if (length == 0)
            return false;
        if (*pattern == '#' && count < MAX_NUMBERS)
            numbers[count++] = (Digits){name, length};
        name += length;
    }
    *start = name;
    return true;
}

static void append(Path *name, const char *text, size_t length)
{
    size_t used = strlen(name->text);
    length = smaller(length, sizeof name->text - used - 1);
    memcpy(name->text + used, text, length);
    name->text[used + length] = '\0';
}

/* False if the tensor is to be left out. */
static bool translate(const char *theirs, const NameRule *rule, Path *ours)
{
    while (rule && rule->theirs) {
        Digits numbers[MAX_NUMBERS] = {0};
        if (!take_match(rule->theirs, &theirs, numbers)) {
            rule++;
            continue;
        }
        if (!rule->ours)
            return false;

        size_t count = 0;
        for (const char *letter = rule->ours; *letter; letter++) {
            bool is_number = *letter == '#' && count < MAX_NUMBERS && numbers[count].start;
            Digits part = is_number ? numbers[count++] : (Digits){letter, 1};
            append(ours, part.start, part.length);
        }
        rule = rule->rest;
    }

    append(ours, theirs, strlen(theirs));
    return true;
}

void import_tensors(Import *import, const TensorSet *tensors, const NameRule *rules)
{
    for (size_t i = 0; i < tensors->count; i++) {
        Path name = {""};
        if (translate(tensors->tensors[i].name, rules, &name))
            import_tensor(import, &import->weights, name.text, tensors->tensors[i]);
    }
}

void import_tensor(Import *import, TensorList *list, const char *name, Tensor tensor)
{
    if (failed(import->error))
        return;

    TensorSet *set = &list->set;
    tensor.name = region_format(&import->region, import->error, "%s", name);
    Tensor *tensors =
        grow(set->tensors, &list->capacity, set->count + 1, sizeof tensor, import->error);
    if (tensors)
        set->tensors = tensors;
    if (tensors && tensor.name)
        tensors[set->count++] = tensor;
}

float *import_floats(Import *import, TensorList *list, const char *name, Shape shape)
{
    if (failed(import->error))
        return NULL;

    float *values =
        region_allocate(&import->region, shape_elements(shape), sizeof *values, import->error);
    Tensor tensor = {.type = ELEMENT_F32, .type_name = "F32", .shape = shape, .data = values};
    import_tensor(import, list, name, tensor);
    return failed(import->error) ? NULL : values;
}

static Tensor *find_weight(Import *import, const char *name)
{
    TensorSet *set = &import->weights.set;
    for (size_t i = 0; i < set->count && !failed(import->error); i++)
        if (strcmp(set->tensors[i].name, name) == 0)
            return &set->tensors[i];

    error_set(import->error, SINEW_BAD_FILE, "%s has no tensor that stands for %s", import->path,
              name);
    return NULL;
}

Shape imported_shape(Import *import, const char *name)
{
    const Tensor *tensor = find_weight(import, name);
    return tensor ? tensor->shape : (Shape){0};
}

void import_reshape(Import *import, const char *name, Shape shape)
{
    Tensor *tensor = find_weight(import, name);
    if (!tensor)
        return;

    /* A quantised row is a whole number of pieces, so it cannot be cut anew. */
    bool keeps_rows = !element_is_quantised(tensor->type) ||
                      (shape.rank > 1 && shape.sides[0] == tensor->shape.sides[0]);
    if (shape_elements(shape) == shape_elements(tensor->shape) && keeps_rows)
        tensor->shape = shape;
    else
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: the tensor for %s has shape [%s], which does not make [%s]", import->path,
                  name, shape_listing(tensor->shape).text, shape_listing(shape).text);
}

Tensor import_take(Import *import, const char *name)
{
    Tensor *place = find_weight(import, name);
    if (!place)
        return (Tensor){0};

    TensorSet *set = &import->weights.set;
    Tensor taken = *place;
    *place = set->tensors[--set->count];
    return taken;
}

Tensor import_rows(Import *import, Tensor tensor, Span rows)
{
    if (failed(import->error))
        return (Tensor){0};

    size_t all = tensor.shape.rank > 0 ? tensor.shape.sides[0] : 0;
    if (all == 0 || size_sum(rows.first, rows.count) > all || !element_is_real(tensor.type) ||
        (tensor.shape.rank == 1 && element_is_quantised(tensor.type))) {
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: the tensor for %s is %s of shape [%s], and has no %zu rows from %zu on",
                  import->path, tensor.name, tensor.type_name, shape_listing(tensor.shape).text,
                  rows.count, rows.first);
        return (Tensor){0};
    }

    size_t row_bytes = element_bytes(tensor.type, shape_elements(tensor.shape) / all);
    tensor.data = (const uint8_t *)tensor.data + rows.first * row_bytes;
    tensor.shape.sides[0] = rows.count;
    return tensor;
}
