#include "fuzz/support/parts.h"

#include <stdio.h>

Text take_part(Text *rest)
{
    size_t gap = strlen(PART_SEPARATOR);
    const char *end = memmem(rest->bytes, rest->length, PART_SEPARATOR, gap);
    Text part = {rest->bytes, end ? (size_t)(end - rest->bytes) : rest->length};
    *rest = text_slice(*rest, part.length + (end ? gap : 0), rest->length);
    return part;
}

uint8_t take_byte(Text *rest)
{
    if (rest->length == 0)
        return 0;

    uint8_t byte = (uint8_t)rest->bytes[0];
    *rest = text_slice(*rest, 1, rest->length);
    return byte;
}

char *take_string(Text *rest)
{
    Text part = take_part(rest);
    char *string = strndup(part.bytes, part.length);
    require(string, "out of memory");
    return string;
}

void seed_parts(size_t first_byte, const Text *parts, size_t count)
{
    char *bytes;
    size_t size;
    FILE *seed = open_memstream(&bytes, &size);
    require(seed, "out of memory");

    fputc((int)first_byte, seed);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? PART_SEPARATOR : "", seed);
        fwrite(parts[i].bytes, 1, parts[i].length, seed);
    }
    fclose(seed);
    seed_bytes(bytes, size);
    free(bytes);
}
