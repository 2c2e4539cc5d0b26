/* Edits a checkpoint's tensors in place, whatever their format. */
#ifndef SINEW_TESTS_STORED_TENSORS_H
#define SINEW_TESTS_STORED_TENSORS_H

#include "base/tensor.h"

/* Writing to the tensor's data changes its file. */
typedef void TensorVisitor(void *context, const char *file, const Tensor *tensor);

/* Each dense tensor of floats or of quantised blocks, of weights or of statistics, in the folder
 * or one below it. A fixture's recording is left out, as are GGUF files if `skips_gguf`. */
void visit_stored_tensors(const char *folder, bool skips_gguf, TensorVisitor *visit, void *context);

#endif
