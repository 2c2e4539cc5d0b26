/* What a model would do with the tensors of a file that was accepted. */
#ifndef SINEW_TESTS_FUZZ_TENSORS_H
#define SINEW_TESTS_FUZZ_TENSORS_H

#include "base/tensor.h"

/* Reads its first and last rows. */
void use_tensor(const Tensor *tensor);

/* Also requires that each is found by its name. */
void use_tensors(const TensorSet *set);

#endif
