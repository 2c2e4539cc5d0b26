#include "server/wire/memory_file.h"

bool memory_file_open(MemoryFile *memory)
{
    *memory = (MemoryFile){0};
    memory->file = open_memstream(&memory->bytes, &memory->size);
    return memory->file;
}

/* fclose reports neither an earlier write that failed, nor that its own realloc lost the bytes. */
bool memory_file_close(MemoryFile *memory, Error *error)
{
    bool is_written = memory->file && !ferror(memory->file);
    if (memory->file)
        is_written &= fclose(memory->file) == 0;
    memory->file = NULL;
    return (is_written && memory->bytes) ||
           fail(error, SINEW_OUT_OF_MEMORY, "out of memory for the reply");
}
