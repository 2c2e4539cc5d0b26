/* A reply that is written through a FILE. */
#ifndef SINEW_SERVER_WIRE_MEMORY_FILE_H
#define SINEW_SERVER_WIRE_MEMORY_FILE_H

#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *file;
    char *bytes; /* terminated. Release with free(), even after a failure */
    size_t size;
} MemoryFile;

/* It must then stay where it is. Close it even if this fails. */
bool memory_file_open(MemoryFile *memory);

/* False if any of what was written is lost. */
bool memory_file_close(MemoryFile *memory, Error *error);

#endif
