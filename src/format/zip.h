/* The list of a ZIP archive that is already in memory. libzip does not tell where an entry's bytes
 * lie, and weights must be read in place. */
#ifndef SINEW_FORMAT_ZIP_H
#define SINEW_FORMAT_ZIP_H

#include "base/file.h"
#include "base/memory.h"

typedef struct {
    const char *name;
    const uint8_t *bytes; /* not aligned */
    size_t size;
    bool is_packed; /* compressed or encrypted, so that the bytes are not its contents */
} ZipEntry;

/* Sorted by name. */
typedef struct {
    ZipEntry *entries;
    size_t count;
} Zip;

bool starts_like_zip(MappedFile file);

/* Checks every entry's bounds. `path` is for messages. */
bool zip_read(Zip *zip, MappedFile file, const char *path, Region *region, Error *error);

/* NULL if there is none. */
const ZipEntry *zip_find(const Zip *zip, const char *name);

#endif
