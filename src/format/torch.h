/* What torch.save writes: a ZIP archive of a pickle and of the storages that its tensors view. The
 * pickle is only data here, and one that names anything but tensors and plain containers is
 * refused. */
#ifndef SINEW_FORMAT_TORCH_H
#define SINEW_FORMAT_TORCH_H

#include "base/file.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "format/json.h"

typedef struct {
    TensorSet set;         /* each named by the keys that lead to it, joined with dots */
    json_object *contents; /* all but the tensors. What JSON cannot hold is a null */
    MappedFile file;
    Region region;
} TorchFile;

/* By its extension. */
bool is_torch_name(const char *path);

/* Checks every tensor's bounds. Close the file even after an error. */
bool torch_open(TorchFile *file, const char *path, Error *error);
void torch_close(TorchFile *file);

/* It belongs to the file. */
Json torch_contents(const TorchFile *file, Error *error);

#endif
