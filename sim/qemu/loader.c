/* Loads the shipped program as a DSP's loader would, and refuses what those are known to refuse.
 * Only the headers are checked: the tables of a file that passes are trusted. */
#include "protocol.h"
#include "qemu/calls.h"
#include "qemu/imports.h"
#include "shell/system.h"

typedef struct {
    uint32_t magic;
    uint8_t identity[12];
    uint16_t type, machine;
    uint32_t version, entry, segments_offset, sections_offset, flags;
    uint16_t size, segment_size, segment_count;
} Header;

typedef struct {
    uint32_t type, offset, address, physical_address, file_size, size, flags, alignment;
} Segment;

typedef struct {
    uint32_t name, value, size;
    uint8_t info, visibility;
    uint16_t section;
} Symbol;

typedef struct {
    uint32_t offset, info, addend;
} Relocation;

enum {
    ELF_MAGIC = 0x464c457f,
    SHARED_OBJECT = 3,
    HEXAGON = 164,
    SEGMENT_LOAD = 1,
    SEGMENT_DYNAMIC = 2,
    SEGMENT_ALIGNMENT = 4096,
    BINDS_WEAKLY = 2,
    MOST_FILE_BYTES = 8 << 20,
    CURRENT_FOLDER = -100
};

enum {
    TAG_CALLS_SIZE = 2,
    TAG_HASH = 4,
    TAG_NAMES = 5,
    TAG_SYMBOLS = 6,
    TAG_RELOCATIONS = 7,
    TAG_RELOCATIONS_SIZE = 8,
    TAG_CALLS = 23,
    TAG_COUNT
};

enum {
    GLOBAL_DATA = 33,
    JUMP_SLOT = 34,
    RELATIVE = 35
};

typedef struct {
    uint8_t *base;
    uint32_t tags[TAG_COUNT];
} Image;

static uint32_t read_file(const char *path, uint8_t *bytes)
{
    long file = system_call(CALL_OPENAT, CURRENT_FOLDER, (long)path, 0, 0, 0, 0);
    if (file < 0)
        return 0;

    long size = system_call(CALL_READ, file, (long)bytes, MOST_FILE_BYTES, 0, 0, 0);
    system_call(CALL_CLOSE, file, 0, 0, 0, 0, 0);
    return size > 0 && size < MOST_FILE_BYTES ? (uint32_t)size : 0;
}

static bool is_sound(const Segment *segment, uint32_t file_size)
{
    return segment->offset <= file_size && segment->file_size <= file_size - segment->offset &&
           segment->file_size <= segment->size && segment->address < MOST_FILE_BYTES &&
           segment->size < MOST_FILE_BYTES;
}

/* Finds the code, the data and the dynamic table, in that order. */
static bool find_segments(const uint8_t *file, uint32_t size, const Segment *found[3])
{
    const Header *header = (const Header *)file;
    if (size < sizeof *header || header->magic != ELF_MAGIC || header->type != SHARED_OBJECT ||
        header->machine != HEXAGON || header->segments_offset > size ||
        header->segment_count * sizeof(Segment) > size - header->segments_offset)
        return false;

    const Segment *segments = (const Segment *)(file + header->segments_offset);
    uint32_t loads = 0;
    for (const Segment *each = segments; each < segments + header->segment_count; each++) {
        if (each->type == SEGMENT_DYNAMIC && is_sound(each, size))
            found[2] = each;
        if (each->type != SEGMENT_LOAD)
            continue;
        if (loads == 2 || !is_sound(each, size) || each->address % SEGMENT_ALIGNMENT)
            return false;
        found[loads++] = each;
    }
    return loads == 2 && found[2] && found[0]->address + found[0]->size <= found[1]->address;
}

static bool place(Image *image, const uint8_t *file, uint32_t size)
{
    const Segment *segments[3] = {NULL};
    if (!find_segments(file, size, segments))
        return false;

    /* QEMU is very slow when code and data share one of its pages. */
    const Segment *data = segments[1];
    uint8_t *pages = map_pages(data->address + data->size + PAGE_BYTES, READ_WRITE_AND_RUN);
    if (!pages)
        return false;
    image->base = pages + -((uintptr_t)pages + data->address) % PAGE_BYTES;
    for (size_t i = 0; i < 2; i++)
        __builtin_memcpy(image->base + segments[i]->address, file + segments[i]->offset,
                         segments[i]->file_size);

    for (const uint32_t *pair = (const uint32_t *)(file + segments[2]->offset); pair[0]; pair += 2)
        if (pair[0] < TAG_COUNT)
            image->tags[pair[0]] = pair[1];
    return image->tags[TAG_HASH] && image->tags[TAG_NAMES] && image->tags[TAG_SYMBOLS];
}

static const Symbol *symbol_at(const Image *image, uint32_t index)
{
    return (const Symbol *)(image->base + image->tags[TAG_SYMBOLS]) + index;
}

static const char *name_of(const Image *image, const Symbol *symbol)
{
    return (const char *)image->base + image->tags[TAG_NAMES] + symbol->name;
}

static bool relocate(const Image *image, uint32_t table, uint32_t size)
{
    const Relocation *first = (const Relocation *)(image->base + table);
    for (const Relocation *each = first; each < first + size / sizeof *first; each++) {
        uint32_t type = each->info & 0xff;
        uintptr_t target = (uintptr_t)image->base;
        if (type == GLOBAL_DATA || type == JUMP_SLOT) {
            const Symbol *symbol = symbol_at(image, each->info >> 8);
            target = symbol->section ? target + symbol->value : find_import(name_of(image, symbol));
            if (!target && symbol->info >> 4 != BINDS_WEAKLY)
                return false;
        } else if (type != RELATIVE) {
            return false;
        }
        *(uint32_t *)(image->base + each->offset) = target + each->addend;
    }
    return true;
}

int32_t system_load(const char *path, const char *entry_name, EntryPoint **entry)
{
    uint8_t *file = map_pages(MOST_FILE_BYTES, READ_AND_WRITE);
    if (!file)
        return FROM_DSP + CODE_NO_MEMORY;

    Image image = {0};
    bool is_placed = place(&image, file, read_file(path, file));
    unmap_pages(file, MOST_FILE_BYTES);
    if (!is_placed ||
        !relocate(&image, image.tags[TAG_RELOCATIONS], image.tags[TAG_RELOCATIONS_SIZE]) ||
        !relocate(&image, image.tags[TAG_CALLS], image.tags[TAG_CALLS_SIZE]))
        return FROM_DSP + CODE_CANNOT_LOAD;

    uint32_t symbol_count = ((const uint32_t *)(image.base + image.tags[TAG_HASH]))[1];
    for (uint32_t i = 0; i < symbol_count; i++) {
        const Symbol *symbol = symbol_at(&image, i);
        if (symbol->section && is_same_name(name_of(&image, symbol), entry_name)) {
            *entry = (EntryPoint *)(image.base + symbol->value);
            return 0;
        }
    }
    return FROM_DSP + CODE_NO_SYMBOL;
}
