#include "format/zip.h"

#include <stdlib.h>
#include <string.h>

#include "format/limits.h"

/* Each record's signature and fixed length, and the places of its fields. */
enum {
    LOCAL_SIGNATURE = 0x04034b50,
    LOCAL_BYTES = 30,
    LOCAL_NAME_LENGTH = 26,
    LOCAL_EXTRA_LENGTH = 28,

    ENTRY_SIGNATURE = 0x02014b50,
    ENTRY_BYTES = 46,
    ENTRY_FLAGS = 8,
    ENTRY_METHOD = 10,
    ENTRY_STORED_SIZE = 20,
    ENTRY_SIZE = 24,
    ENTRY_NAME_LENGTH = 28,
    ENTRY_EXTRA_LENGTH = 30,
    ENTRY_COMMENT_LENGTH = 32,
    ENTRY_LOCAL = 42,

    END_SIGNATURE = 0x06054b50,
    END_BYTES = 22,
    END_COUNT = 10,
    END_LIST = 16,

    LOCATOR_SIGNATURE = 0x07064b50,
    LOCATOR_BYTES = 20,
    LOCATOR_END = 8,

    WIDE_END_SIGNATURE = 0x06064b50,
    WIDE_END_COUNT = 32,
    WIDE_END_LIST = 48,

    WIDE_FIELDS_TAG = 1,
    ENCRYPTED_FLAG = 1
};

typedef struct {
    MappedFile file;
    const char *path;
    Region *region;
    Error *error;
} Reader;

static bool damaged(const Reader *reader, const char *cause)
{
    return fail(reader->error, SINEW_BAD_FILE, "%s is a damaged ZIP archive: %s", reader->path,
                cause);
}

static bool has_bytes(const Reader *reader, uint64_t place, uint64_t size)
{
    return (place <= reader->file.size && size <= reader->file.size - place) ||
           damaged(reader, "it points past its own end");
}

/* Lowest byte first. 0 after an error. */
static uint64_t number_at(const Reader *reader, uint64_t place, size_t size)
{
    uint64_t number = 0;
    if (has_bytes(reader, place, size))
        memcpy(&number, reader->file.bytes + place, size);
    return number;
}

static bool expect_record(const Reader *reader, uint64_t place, uint32_t signature)
{
    return number_at(reader, place, 4) == signature || damaged(reader, "a record is out of place");
}

/* Only a comment follows the last record. */
static bool find_end(const Reader *reader, uint64_t *end)
{
    for (size_t back = END_BYTES; back <= reader->file.size && back <= END_BYTES + UINT16_MAX;
         back++) {
        *end = reader->file.size - back;
        if (number_at(reader, *end, 4) == END_SIGNATURE)
            return true;
    }
    return fail(reader->error, SINEW_BAD_FILE, "%s is truncated: its list of entries is missing",
                reader->path);
}

static bool find_list(const Reader *reader, uint64_t *place, uint64_t *count)
{
    uint64_t end;
    if (!find_end(reader, &end))
        return false;

    *count = number_at(reader, end + END_COUNT, 2);
    *place = number_at(reader, end + END_LIST, 4);
    if (end >= LOCATOR_BYTES && number_at(reader, end - LOCATOR_BYTES, 4) == LOCATOR_SIGNATURE) {
        end = number_at(reader, end - LOCATOR_BYTES + LOCATOR_END, 8);
        if (!expect_record(reader, end, WIDE_END_SIGNATURE))
            return false;
        *count = number_at(reader, end + WIDE_END_COUNT, 8);
        *place = number_at(reader, end + WIDE_END_LIST, 8);
    }
    return *count <= reader->file.size / ENTRY_BYTES ||
           damaged(reader, "it counts more entries than it has room for");
}

/* A field of all ones has its true value among the extras, in the fields' order. */
static void widen(const Reader *reader, uint64_t place, uint64_t end, uint64_t fields[3])
{
    while (place + 4 <= end && number_at(reader, place, 2) != WIDE_FIELDS_TAG)
        place += 4 + number_at(reader, place + 2, 2);

    place += 4;
    for (size_t i = 0; i < 3; i++) {
        if (fields[i] == UINT32_MAX && place + 8 <= end) {
            fields[i] = number_at(reader, place, 8);
            place += 8;
        }
    }
}

/* Moves `next` on to the following entry. */
static bool read_entry(const Reader *reader, uint64_t *next, ZipEntry *entry)
{
    uint64_t place = *next;
    if (!expect_record(reader, place, ENTRY_SIGNATURE))
        return false;

    uint64_t name = place + ENTRY_BYTES;
    uint64_t extras = name + number_at(reader, place + ENTRY_NAME_LENGTH, 2);
    uint64_t comment = extras + number_at(reader, place + ENTRY_EXTRA_LENGTH, 2);
    *next = comment + number_at(reader, place + ENTRY_COMMENT_LENGTH, 2);
    if (!has_bytes(reader, place, *next - place))
        return false;

    uint64_t fields[3] = {number_at(reader, place + ENTRY_SIZE, 4),
                          number_at(reader, place + ENTRY_STORED_SIZE, 4),
                          number_at(reader, place + ENTRY_LOCAL, 4)};
    widen(reader, extras, comment, fields);
    uint64_t size = fields[1];
    uint64_t local = fields[2];
    if (!expect_record(reader, local, LOCAL_SIGNATURE))
        return false;

    uint64_t start = local + LOCAL_BYTES + number_at(reader, local + LOCAL_NAME_LENGTH, 2) +
                     number_at(reader, local + LOCAL_EXTRA_LENGTH, 2);
    if (!has_bytes(reader, start, size))
        return false;

    *entry = (ZipEntry){.name = region_format(reader->region, reader->error, "%.*s",
                                              (int)(extras - name), reader->file.bytes + name),
                        .bytes = reader->file.bytes + start,
                        .size = (size_t)size,
                        .is_packed = number_at(reader, place + ENTRY_METHOD, 2) != 0 ||
                                     (number_at(reader, place + ENTRY_FLAGS, 2) & ENCRYPTED_FLAG)};
    return !failed(reader->error);
}

static int compare_entries(const void *first, const void *second)
{
    return strcmp(((const ZipEntry *)first)->name, ((const ZipEntry *)second)->name);
}

bool starts_like_zip(MappedFile file)
{
    uint32_t signature = LOCAL_SIGNATURE;
    return file.size >= sizeof signature && memcmp(file.bytes, &signature, sizeof signature) == 0;
}

bool zip_read(Zip *zip, MappedFile file, const char *path, Region *region, Error *error)
{
    Reader reader = {file, path, region, error};
    uint64_t place;
    uint64_t count;
    *zip = (Zip){0};
    if (!find_list(&reader, &place, &count) ||
        !check_limit(path, (size_t)count, MAX_ZIP_ENTRIES, "entries", error))
        return false;

    ZipEntry *entries = region_allocate(region, (size_t)count, sizeof *entries, error);
    if (!entries)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_entry(&reader, &place, &entries[i]))
            return false;

    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    *zip = (Zip){entries, (size_t)count};
    return true;
}

const ZipEntry *zip_find(const Zip *zip, const char *name)
{
    ZipEntry wanted = {.name = name};
    return bsearch(&wanted, zip->entries, zip->count, sizeof wanted, compare_entries);
}
