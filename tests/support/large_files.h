/* Sound files that have exactly so much of one thing, and as little as they can of the rest. Any
 * failure fails the test. */
#ifndef SINEW_TESTS_LARGE_FILES_H
#define SINEW_TESTS_LARGE_FILES_H

#include <stddef.h>

/* The others may be called only between these. */
void large_files_begin(void);
void large_files_end(void);

void large_safetensors_count(const char *path, size_t count);
void large_safetensors_side(const char *path, size_t side);
void large_safetensors_header(const char *path, size_t size);
void large_shard_count(const char *path, size_t count);
void large_sharded_tensors(const char *path, size_t count);
void large_gguf_tensors(const char *path, size_t count);
void large_gguf_keys(const char *path, size_t count);
void large_gguf_items(const char *path, size_t count);
void large_gguf_header(const char *path, size_t size);
void large_onnx_nodes(const char *path, size_t count);
void large_onnx_inputs(const char *path, size_t count);
void large_onnx_name(const char *path, size_t size);
void large_onnx_nesting(const char *path, size_t depth);
void large_onnx_uses(const char *path, size_t count);
void large_onnx_long_uses(const char *path, size_t count); /* of 16,000 floats */
void large_torch_texts(const char *path, size_t count);    /* of 65,536 bytes */
void large_torch_tensors(const char *path, size_t count);
void large_torch_entries(const char *path, size_t count);
void large_torch_dictionaries(const char *path, size_t count);
void large_torch_items(const char *path, size_t count);
void large_torch_nesting(const char *path, size_t depth);
void large_yaml_bytes(const char *path, size_t size);
void large_yaml_nesting(const char *path, size_t depth);
void large_png_width(const char *path, size_t width);

#endif
