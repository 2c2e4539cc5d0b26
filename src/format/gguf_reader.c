#include "format/gguf_reader.h"

#include <string.h>

#include "format/limits.h"

enum {
    MAX_NAME_BYTES = 65535, /* the format's own limit on a key */
    LEAST_ENTRY_BYTES = 13  /* a key of no length, a type and one byte */
};

const uint8_t *gguf_take(GgufReader *reader, size_t size)
{
    if (size > reader->file.size - reader->offset)
        error_set(reader->error, SINEW_BAD_FILE, "%s is truncated: it ends inside %s", reader->path,
                  reader->part);
    if (failed(reader->error) ||
        !check_limit(reader->path, reader->offset + size, MAX_GGUF_HEADER_BYTES,
                     "bytes in its header", reader->error))
        return NULL;

    const uint8_t *bytes = reader->file.bytes + reader->offset;
    reader->offset += size;
    return bytes;
}

size_t gguf_take_number(GgufReader *reader, size_t size)
{
    uint64_t number = 0;
    const uint8_t *bytes = gguf_take(reader, size);
    if (bytes)
        memcpy(&number, bytes, size);
    return number < SIZE_MAX ? (size_t)number : SIZE_MAX;
}

const char *gguf_take_name(GgufReader *reader)
{
    size_t start = reader->offset;
    size_t length = gguf_take_number(reader, sizeof(uint64_t));
    const char *bytes = length <= MAX_NAME_BYTES ? (const char *)gguf_take(reader, length) : NULL;
    if (bytes && length > 0 && !memchr(bytes, '\0', length))
        return region_format(reader->region, reader->error, "%.*s", (int)length, bytes);

    error_set(reader->error, SINEW_BAD_FILE, "%s is damaged: %s has no valid name at byte %zu",
              reader->path, reader->part, start);
    return NULL;
}

void *gguf_reserve(GgufReader *reader, size_t count, size_t limit, size_t size, const char *what)
{
    if (count > (reader->file.size - reader->offset) / LEAST_ENTRY_BYTES)
        error_set(reader->error, SINEW_BAD_FILE, "%s is %s: it has no room for its %zu %s",
                  reader->path, count > limit ? "damaged" : "truncated", count, what);
    if (failed(reader->error) || !check_limit(reader->path, count, limit, what, reader->error))
        return NULL;
    return region_allocate(reader->region, count, size, reader->error);
}
