#include "support/fixture_test.h"

#include "support/zip_draft.h"

#include <string.h>

enum {
    WIDE_FIELDS_BYTES = 28,
    WIDE_END_BYTES = 44
};

static void put(FILE *file, uint64_t number, size_t size)
{
    fwrite(&number, size, 1, file);
}

static void put_zeros(FILE *file, size_t size)
{
    while (size-- > 0)
        fputc(0, file);
}

static void put_narrow(const ZipDraft *zip, FILE *file, uint64_t number, size_t size)
{
    put(file, zip->is_wide ? UINT64_MAX : number, size);
}

void zip_begin(ZipDraft *zip, const char *path, bool is_wide)
{
    *zip = (ZipDraft){.file = fopen(path, "wb"), .is_wide = is_wide};
    zip->list = open_memstream(&zip->list_bytes, &zip->list_size);
    require(zip->file && zip->list, "cannot create %s", path);
}

void zip_begin_entry(ZipDraft *zip, const char *name, size_t size)
{
    uint64_t place = (uint64_t)ftell(zip->file);
    fputs("PK\3\4", zip->file);
    put_zeros(zip->file, 22);
    put(zip->file, strlen(name), 4);
    fputs(name, zip->file);

    fputs("PK\1\2", zip->list);
    put_zeros(zip->list, 16);
    put_narrow(zip, zip->list, size, 4);
    put_narrow(zip, zip->list, size, 4);
    put(zip->list, strlen(name), 2);
    put(zip->list, zip->is_wide ? WIDE_FIELDS_BYTES : 0, 2);
    put_zeros(zip->list, 10);
    put_narrow(zip, zip->list, place, 4);
    fputs(name, zip->list);
    if (zip->is_wide) {
        put(zip->list, 1, 2);
        put(zip->list, WIDE_FIELDS_BYTES - 4, 2);
        put(zip->list, size, 8);
        put(zip->list, size, 8);
        put(zip->list, place, 8);
    }
    zip->count++;
}

void zip_add(ZipDraft *zip, const char *name, const void *bytes, size_t size)
{
    zip_begin_entry(zip, name, size);
    fwrite(bytes, 1, size, zip->file);
}

static void put_wide_end(const ZipDraft *zip, uint64_t list)
{
    fputs("PK\6\6", zip->file);
    put(zip->file, WIDE_END_BYTES, 8);
    put_zeros(zip->file, 12);
    put(zip->file, zip->count, 8);
    put(zip->file, zip->count, 8);
    put(zip->file, zip->list_size, 8);
    put(zip->file, list, 8);

    fputs("PK\6\7", zip->file);
    put_zeros(zip->file, 4);
    put(zip->file, list + zip->list_size, 8);
    put(zip->file, 1, 4);
}

void zip_end(ZipDraft *zip)
{
    uint64_t list = (uint64_t)ftell(zip->file);
    fclose(zip->list);
    fwrite(zip->list_bytes, 1, zip->list_size, zip->file);
    free(zip->list_bytes);
    if (zip->is_wide)
        put_wide_end(zip, list);

    fputs("PK\5\6", zip->file);
    put_zeros(zip->file, 4);
    put_narrow(zip, zip->file, zip->count, 2);
    put_narrow(zip, zip->file, zip->count, 2);
    put_narrow(zip, zip->file, zip->list_size, 4);
    put_narrow(zip, zip->file, list, 4);
    put_zeros(zip->file, 2);
    require(!ferror(zip->file) && fclose(zip->file) == 0, "cannot write a ZIP archive");
}
