/* Strings with a mark on each byte. Offsets are in bytes, at the edges of characters. */
#ifndef SINEW_TEMPLATE_STRINGS_H
#define SINEW_TEMPLATE_STRINGS_H

#include "template/characters.h"
#include "template/heap.h"

#define NOT_FOUND SIZE_MAX

typedef enum {
    SIDE_LEFT = 1,
    SIDE_RIGHT = 2,
    SIDE_BOTH = 3
} Side;

Value string_part(Value string, size_t start, size_t end);
bool string_mark(Value string, size_t offset);
void string_copy_marks(Value string, uint8_t *marks);

/* Repeated growth at either end takes linear time. The result is never markup. */
void string_append(Render *render, Value *string, Value piece);

/* These copy their text. */
void string_write(Render *render, Value *string, const char *text, bool is_typed);
void string_write_character(Render *render, Value *string, int32_t character, bool is_typed);

Value string_repeat(Render *render, Value string, int64_t count);

/* The character at `*offset`, which then moves past it; and the one before, moving back. */
int32_t string_next(Value string, size_t *offset);
int32_t string_previous(Value string, size_t *offset);

size_t string_characters(Render *render, Value string);

/* Where a character starts, counting from the end if negative. It stops at either end. */
size_t string_offset(Render *render, Value string, int64_t index);

size_t string_find(Render *render, Value string, Value wanted, size_t start);
size_t string_find_last(Render *render, Value string, Value wanted);

/* Strips white space unless `characters` is given. */
Value string_strip(Render *render, Value string, Value characters, Side side);

/* Fills `escape` and returns true, or leaves the character as it is. */
typedef bool Escaper(int32_t character, char *escape);
void string_append_escaped(Render *render, Value *string, Value piece, Escaper *escaper);

/* The place of a word among words that single spaces divide, or NOT_FOUND. */
size_t word_position(const char *words, Value word);

static inline bool is_one_of(Value word, const char *words)
{
    return word_position(words, word) != NOT_FOUND;
}

#endif
