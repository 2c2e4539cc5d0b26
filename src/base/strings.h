/* Questions about terminated strings. */
#ifndef SINEW_BASE_STRINGS_H
#define SINEW_BASE_STRINGS_H

#include <stdbool.h>
#include <string.h>

/* Without overlaps. `part` is not empty. */
static inline size_t count_occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + strlen(part), part))
        count++;
    return count;
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

/* NULL ends the list, or stands for an empty one. */
static inline bool is_listed(const char *const *list, const char *text)
{
    while (list && *list && strcmp(*list, text) != 0)
        list++;
    return list && *list;
}

/* Editors on Windows may put one before a file's text. 0 if these bytes start with none. */
static inline size_t byte_order_mark_size(const void *bytes, size_t size)
{
    static const char mark[] = "\xef\xbb\xbf";
    return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

#endif
