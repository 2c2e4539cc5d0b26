#include "models/policies/prismatic/film.h"

#include "base/strings.h"

#define FROZEN ".base_layer"

enum {
    MOST_LORA_ALPHA = 16 /* the authors' alpha is the rank, up to this */
};

static Path without(const char *name, const char *part)
{
    const char *found = strstr(name, part);
    return found ? path_format("%.*s%s", (int)(found - name), name, found + strlen(part))
                 : path_format("%s", name);
}

static Matrix find_factor(Import *import, const TensorSet *tensors, const char *module, char letter)
{
    Path name = path_format("%s.lora_%c.default.weight", module, letter);
    const Tensor *factor = tensor_set_find(tensors, name.text);
    if (factor && factor->shape.rank >= 2 && element_is_real(factor->type))
        return tensor_matrix(factor);

    error_set(import->error, SINEW_BAD_FILE, "%s has no matrix %.300s", tensors->source, name.text);
    return (Matrix){0};
}

static const Update *read_lora(Import *import, const TensorSet *tensors, const Tensor *weight)
{
    Path module = without(weight->name, FROZEN ".weight");
    Matrix left = find_factor(import, tensors, module.text, 'B');
    Matrix right = find_factor(import, tensors, module.text, 'A');
    size_t rank = right.rows;
    Matrix stored = tensor_matrix(weight);
    if (rank == 0 || left.columns != rank || weight->rows || stored.rows != left.rows ||
        stored.columns != right.columns)
        error_set(import->error, SINEW_BAD_FILE, "%s: the LoRA of %.300s does not fit it",
                  tensors->source, module.text);

    Update *update = region_allocate(&import->region, 1, sizeof *update, import->error);
    if (update && rank > 0)
        *update = (Update){.origin = weight->data,
                           .left = left,
                           .right = right,
                           .scale = (float)smaller(rank, MOST_LORA_ALPHA) / (float)rank};
    return update;
}

void import_film_towers(Import *import, const TensorSet *tensors)
{
    for (size_t i = 0; i < tensors->count; i++) {
        Tensor tensor = tensors->tensors[i];
        if (ends_with(tensor.name, ".lora_A.default.weight") ||
            ends_with(tensor.name, ".lora_B.default.weight"))
            continue;
        if (ends_with(tensor.name, FROZEN ".weight"))
            tensor.update = read_lora(import, tensors, &tensor);

        /* FiLM wraps each block in another. */
        Path name = without(tensor.name, FROZEN);
        char *inner = strstr(name.text, ".block.");
        if (inner)
            memmove(inner, inner + strlen(".block"), strlen(inner + strlen(".block")) + 1);
        import_tensor(import, &import->weights, name.text, tensor);
    }
}
