/* ASan sees neither the end of a mapped file within its page, nor that of a region's allocation
 * within its padding. The linker sends the fuzzers' calls through these, which show it both. */
#include <malloc.h>
#include <string.h>

#include "fuzz/support/fuzz.h"

#include "base/file.h"
#include "base/memory.h"

#define REAL(name) __asm__("__real_" #name)
#define WRAPPER(name) __asm__("__wrap_" #name)

enum {
    /* Only the weights beside an input are larger. */
    LARGEST_COPY = 1 << 20
};

void poison(const void *start, size_t size) __asm__("__asan_poison_memory_region");

bool real_map(MappedFile *file, const char *path, Error *error) REAL(file_map);
void real_unmap(MappedFile *file) REAL(file_unmap);
void real_release(const MappedFile *file) REAL(file_release_pages);
void *real_allocate(Region *region, size_t count, size_t size, Error *error) REAL(region_allocate);

bool exact_map(MappedFile *file, const char *path, Error *error) WRAPPER(file_map);
void exact_unmap(MappedFile *file) WRAPPER(file_unmap);
void exact_release(const MappedFile *file) WRAPPER(file_release_pages);
void *exact_allocate(Region *region, size_t count, size_t size, Error *error)
    WRAPPER(region_allocate);

bool exact_map(MappedFile *file, const char *path, Error *error)
{
    if (!real_map(file, path, error))
        return false;

    if (file->size <= LARGEST_COPY) {
        MappedFile mapped = *file;
        uint8_t *copy = malloc(mapped.size);
        require(copy, "out of memory");
        file->bytes = memcpy(copy, mapped.bytes, mapped.size);
        real_unmap(&mapped);
    }
    return true;
}

void exact_unmap(MappedFile *file)
{
    if (file->size > LARGEST_COPY) {
        real_unmap(file);
        return;
    }

    free((void *)file->bytes);
    *file = (MappedFile){0};
}

void exact_release(const MappedFile *file)
{
    if (file->size > LARGEST_COPY)
        real_release(file);
}

void *exact_allocate(Region *region, size_t count, size_t size, Error *error)
{
    uint8_t *start = real_allocate(region, count, size, error);
    if (start) {
        uint8_t *end = start + count * size;
        uint8_t *block_end = (uint8_t *)region->newest + malloc_usable_size(region->newest);
        poison(end, (size_t)(block_end - end));
    }
    return start;
}
