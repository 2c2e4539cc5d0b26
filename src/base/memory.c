#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/capacity.h"
#include "base/sizes.h"

struct RegionBlock {
    struct RegionBlock *older;
    void *adopted;
};

static void *refuse(size_t bytes, Error *error)
{
    if (check_fit(capacity_for(bytes, LIMITS_OF_USING), "a buffer", bytes, "", error))
        error_set(error, SINEW_OUT_OF_MEMORY, "out of memory: %zu bytes were needed", bytes);
    return NULL;
}

void *allocate(size_t count, size_t size, Error *error)
{
    size_t bytes = larger(size_product(count, size), 1);
    void *memory = bytes <= PTRDIFF_MAX ? calloc(1, bytes) : NULL;
    return memory ? memory : refuse(bytes, error);
}

void *grow(void *items, size_t *capacity, size_t needed, size_t size, Error *error)
{
    if (items && needed <= *capacity)
        return items;

    size_t new_capacity = larger(needed, size_product(*capacity, 2));
    void *moved = allocate(new_capacity, size, error);
    if (!moved)
        return NULL;

    if (items)
        memcpy(moved, items, *capacity * size);
    free(items);
    *capacity = new_capacity;
    return moved;
}

void *region_allocate(Region *region, size_t count, size_t size, Error *error)
{
    size_t overhead = sizeof(struct RegionBlock) + CACHE_LINE;
    struct RegionBlock *block = allocate(size_sum(size_product(count, size), overhead), 1, error);
    if (!block)
        return NULL;

    block->older = region->newest;
    region->newest = block;

    uint8_t *start = (uint8_t *)(block + 1);
    return start + (CACHE_LINE - (uintptr_t)start % CACHE_LINE);
}

bool region_adopt(Region *region, void *memory, Error *error)
{
    if (!region_allocate(region, 0, 0, error)) {
        free(memory);
        return false;
    }

    region->newest->adopted = memory;
    return true;
}

char *region_format(Region *region, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = region_allocate(region, size, 1, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void region_free(Region *region)
{
    while (region->newest) {
        struct RegionBlock *block = region->newest;
        region->newest = block->older;
        free(block->adopted);
        free(block);
    }
}

static bool map_pages(Pages *pages, size_t size, int flags, Error *error)
{
    size = larger(size, 1);
    void *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (bytes == MAP_FAILED) {
        refuse(size, error);
        return false;
    }

#ifdef MADV_HUGEPAGE
    madvise(bytes, size, MADV_HUGEPAGE);
#endif
    *pages = (Pages){bytes, size};
    return true;
}

/* The system promises more than it has, and ends the process that then uses it. */
bool pages_allocate(Pages *pages, size_t size, Error *error)
{
    return check_fit(capacity_for(size, LIMIT_PHYSICAL), "a buffer", size, "", error) &&
           map_pages(pages, size, 0, error);
}

bool pages_reserve(Pages *pages, size_t size, Error *error)
{
    return map_pages(pages, size, MAP_NORESERVE, error);
}

void pages_free(Pages *pages)
{
    if (pages->bytes)
        munmap(pages->bytes, pages->size);
    *pages = (Pages){0};
}
