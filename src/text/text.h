/* Borrowed UTF-8, and the classes of characters that tokenizers ask about. */
#ifndef SINEW_TEXT_TEXT_H
#define SINEW_TEXT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Not terminated, and free to hold NUL. */
typedef struct {
    const char *bytes;
    size_t length;
} Text;

static inline Text text_of(const char *string)
{
    return (Text){string, strlen(string)};
}

static inline Text text_slice(Text text, size_t start, size_t end)
{
    return (Text){text.bytes + start, end - start};
}

static inline bool texts_equal(Text a, Text b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline bool text_starts_with(Text text, Text start)
{
    return text.length >= start.length && memcmp(text.bytes, start.bytes, start.length) == 0;
}

/* Takes a line from the front of `rest`, and returns it without its line end. */
Text text_next_line(Text *rest);

/* The offset of the first byte that is not valid UTF-8, or the length if there is none. */
size_t text_valid_length(Text text);

/* Each such byte becomes a question mark, for a message that quotes bytes or was cut short. */
void make_utf8(char *string);

/* These need valid UTF-8. They read one character, and move the offset to its other side. */
int32_t text_next(Text text, size_t *offset);
int32_t text_previous(Text text, size_t *offset);

/* Unicode's White_Space. */
bool is_space_character(int32_t character);

/* Python's strip(). Invalid UTF-8 is left as it is, for a tokenizer to refuse. */
Text text_stripped(Text text);

/* \w as Unicode's TR18 defines it. */
bool is_word_character(int32_t character);

#endif
