#include "fuzz/support/tensors.h"

#include "fuzz/support/fuzz.h"

void use_tensor(const Tensor *tensor)
{
    require(tensor->name && tensor->type_name, "a tensor has no name or no type");
    if (tensor->type == ELEMENT_OTHER || shape_elements(tensor->shape) == 0)
        return;

    Matrix matrix = tensor_matrix(tensor);
    require(matrix.rows * matrix.columns == shape_elements(tensor->shape),
            "the rows of %s do not fill its shape", tensor->name);

    float *row = malloc(matrix.columns * sizeof *row);
    require(row, "out of memory");
    matrix_read_row(&matrix, 0, row);
    matrix_read_row(&matrix, matrix.rows - 1, row);
    free(row);
}

void use_tensors(const TensorSet *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const Tensor *tensor = &set->tensors[i];
        require(tensor_set_find(set, tensor->name) == tensor, "%s is not found", tensor->name);
        use_tensor(tensor);
    }
}
