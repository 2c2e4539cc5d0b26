#include "format/weight_file.h"

#include "base/strings.h"

bool is_weight_file_name(const char *path)
{
    return ends_with(path, ".safetensors") || is_torch_name(path);
}

bool weight_file_open(WeightFile *file, const char *path, Error *error)
{
    static const TensorSet nothing = {.source = "a file that did not open"};
    *file = (WeightFile){0};
    if (is_folder(path)) {
        shards_open(&file->shards, path, error);
        file->tensors = &file->shards.set;
    } else if (ends_with(path, ".safetensors")) {
        safetensors_open(&file->safetensors, path, error);
        file->tensors = &file->safetensors.set;
    } else if (is_torch_name(path)) {
        torch_open(&file->torch, path, error);
        file->tensors = &file->torch.set;
        file->contents = torch_contents(&file->torch, error);
    } else {
        gguf_open(&file->gguf, path, error);
        file->tensors = &file->gguf.set;
        file->contents = gguf_settings(&file->gguf, error);
    }

    if (failed(error))
        file->tensors = &nothing;
    if (failed(error) || !file->contents.value)
        file->contents = (Json){NULL, file->tensors->source, "the file", error};
    return !failed(error);
}

void weight_file_close(WeightFile *file)
{
    shards_close(&file->shards);
    safetensors_close(&file->safetensors);
    torch_close(&file->torch);
    gguf_close(&file->gguf);
}

void weight_file_release_pages(const WeightFile *file)
{
    shards_release_pages(&file->shards);
    file_release_pages(&file->safetensors.file);
    file_release_pages(&file->torch.file);
    file_release_pages(&file->gguf.file);
}
