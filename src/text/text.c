#include "text/text.h"

#include <utf8proc.h>

#include "base/sizes.h"
#include "text/recent.h"

enum {
    NEXT_LINE = 0x85,
    CONTINUATION_MASK = 0xC0,
    CONTINUATION_BITS = 0x80
};

static utf8proc_ssize_t decode(Text text, size_t offset, int32_t *character)
{
    const uint8_t *bytes = (const uint8_t *)text.bytes + offset;
    return utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.length - offset), character);
}

size_t text_valid_length(Text text)
{
    size_t offset = 0;
    while (offset < text.length) {
        int32_t character;
        utf8proc_ssize_t size = decode(text, offset, &character);
        if (size <= 0)
            break;
        offset += (size_t)size;
    }
    return offset;
}

Text text_next_line(Text *rest)
{
    const char *end = memchr(rest->bytes, '\n', rest->length);
    Text line = {rest->bytes, end ? (size_t)(end - rest->bytes) : rest->length};
    size_t taken = line.length + (end != NULL);
    *rest = (Text){rest->bytes + taken, rest->length - taken};

    line.length -= line.length > 0 && line.bytes[line.length - 1] == '\r';
    return line;
}

void make_utf8(char *string)
{
    Text rest = text_of(string);
    for (size_t valid; (valid = text_valid_length(rest)) < rest.length;) {
        string += valid;
        *string = '?';
        rest = (Text){string, rest.length - valid};
    }
}

int32_t text_next(Text text, size_t *offset)
{
    int32_t character;
    *offset += (size_t)decode(text, *offset, &character);
    return character;
}

int32_t text_previous(Text text, size_t *offset)
{
    do
        --*offset;
    while (((uint8_t)text.bytes[*offset] & CONTINUATION_MASK) == CONTINUATION_BITS);

    size_t start = *offset;
    return text_next(text, &start);
}

bool is_space_character(int32_t character)
{
    bool is_separator = utf8proc_category_string(character)[0] == 'Z';
    return is_separator || (character >= '\t' && character <= '\r') || character == NEXT_LINE;
}

/* Python counts ASCII's four separators too. */
static bool is_stripped(int32_t character)
{
    return is_space_character(character) || (character >= 0x1C && character <= 0x1F);
}

Text text_stripped(Text text)
{
    if (text_valid_length(text) < text.length)
        return text;

    size_t start = 0;
    size_t end = text.length;
    for (size_t next = start; next < end && is_stripped(text_next(text, &next));)
        start = next;
    for (size_t next = end; next > start && is_stripped(text_previous(text, &next));)
        end = next;
    return text_slice(text, start, end);
}

bool is_word_character(int32_t character)
{
    /* The joiners, and the letters in circles and squares, which are alphabetic symbols. */
    static const struct {
        int32_t first, last;
    } others[] = {{0x200C, 0x200D},
                  {0x24B6, 0x24E9},
                  {0x1F130, 0x1F149},
                  {0x1F150, 0x1F169},
                  {0x1F170, 0x1F189}};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (character >= others[i].first && character <= others[i].last)
            return true;

    character = stand_in_for(character);
    char group = utf8proc_category_string(character)[0];
    utf8proc_category_t category = utf8proc_category(character);
    return group == 'L' || group == 'M' || category == UTF8PROC_CATEGORY_ND ||
           category == UTF8PROC_CATEGORY_NL || category == UTF8PROC_CATEGORY_PC;
}
