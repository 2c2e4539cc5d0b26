/* Writes a ZIP archive of stored entries, without checksums. Any failure fails the test. */
#ifndef SINEW_TESTS_ZIP_DRAFT_H
#define SINEW_TESTS_ZIP_DRAFT_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *file, *list;
    char *list_bytes;
    size_t list_size, count;
    bool is_wide; /* as an archive of over 4 GB is */
} ZipDraft;

void zip_begin(ZipDraft *zip, const char *path, bool is_wide);

/* The caller then writes exactly `size` bytes to the draft's file. */
void zip_begin_entry(ZipDraft *zip, const char *name, size_t size);
void zip_add(ZipDraft *zip, const char *name, const void *bytes, size_t size);
void zip_end(ZipDraft *zip);

#endif
