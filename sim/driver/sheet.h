/* A mapped file in memory, whose untouched pages cost nothing. */
#ifndef SINEW_SIM_SHEET_H
#define SINEW_SIM_SHEET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int file;
    uint8_t *bytes; /* NULL if there is no sheet */
    size_t size;
} Sheet;

Sheet sheet_create(size_t size);
void sheet_free(Sheet *sheet);
void sheet_clear(const Sheet *sheet, size_t offset, size_t size);

/* A long copy keeps the source's holes. */
void sheet_copy(const Sheet *target, size_t target_offset, const Sheet *source,
                size_t source_offset, size_t size);

#endif
