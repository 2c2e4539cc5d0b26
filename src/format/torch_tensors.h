/* The tensors that a PyTorch pickle describes. */
#ifndef SINEW_FORMAT_TORCH_TENSORS_H
#define SINEW_FORMAT_TORCH_TENSORS_H

#include "base/tensor.h"
#include "format/pickle.h"
#include "format/zip.h"

typedef struct {
    const char *path;
    Zip zip;
    const char *root;       /* the archive's one folder, with its slash */
    size_t room_for_copies; /* in bytes. Many views of one storage must not exhaust memory */
    Region *region;
    Error *error;
} TorchArchive;

/* The entry of that name in the root, or NULL after an error. */
const ZipEntry *torch_entry(const TorchArchive *archive, const char *name);

bool is_torch_tensor(const Pickle *value);

/* Fills in all but the name. Only a view whose elements are out of order is copied. */
bool read_torch_tensor(TorchArchive *archive, const Pickle *value, Tensor *tensor);

#endif
