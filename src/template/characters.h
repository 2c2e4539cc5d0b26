/* What Python does with single Unicode characters. Nothing here needs a render. */
#ifndef SINEW_TEMPLATE_CHARACTERS_H
#define SINEW_TEMPLATE_CHARACTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_ESCAPE = 16
};

/* How many bytes at the start are valid UTF-8. */
size_t valid_text_length(const char *bytes, size_t length);

bool is_white_space(int32_t character);
bool is_line_break(int32_t character);
bool is_printable(int32_t character);
bool is_letter(int32_t character);
bool is_letter_or_number(int32_t character);
bool is_decimal(int32_t character);

/* The lower case of the character at an offset of a valid text. A sigma's depends on its place. */
int32_t lower_case_at(const char *bytes, size_t length, size_t offset);

/* Writes what repr() gives for a character that is not a quote, unless that is the character. */
bool escape_unprintable(int32_t character, char *escape);

#endif
