/* Reads the front of a GGUF file in order. After an error, every read gives zero or NULL. */
#ifndef SINEW_FORMAT_GGUF_READER_H
#define SINEW_FORMAT_GGUF_READER_H

#include "base/file.h"
#include "base/memory.h"

typedef struct {
    MappedFile file;
    size_t offset;
    const char *path;
    const char *part; /* for messages, such as "its metadata" */
    Region *region;
    Error *error;
} GgufReader;

const uint8_t *gguf_take(GgufReader *reader, size_t size);

/* A little-endian number of `size` bytes. One that size_t cannot hold becomes SIZE_MAX. */
size_t gguf_take_number(GgufReader *reader, size_t size);

/* A key or a tensor's name, copied to the region. */
const char *gguf_take_name(GgufReader *reader);

/* Room in the region for the `count` keys or tensors that the header claims, if that is sane. */
void *gguf_reserve(GgufReader *reader, size_t count, size_t limit, size_t size, const char *what);

#endif
