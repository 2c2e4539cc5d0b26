#include "text/bert_text.h"

#include <utf8proc.h>

#include "base/sizes.h"
#include "text/recent.h"

enum {
    REPLACEMENT_CHARACTER = 0xFFFD,
    DOTTED_CAPITAL_I = 0x130,
    COMBINING_DOT_ABOVE = 0x307
};

static bool is_han(int32_t character)
{
    static const struct {
        int32_t first, last;
    } blocks[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
                  {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (character >= blocks[i].first && character <= blocks[i].last)
            return true;
    return false;
}

static bool is_dropped(int32_t character)
{
    if (character == '\t' || character == '\n' || character == '\r')
        return false;
    return character == REPLACEMENT_CHARACTER || old_class_of(character) == OLD_CONTROL;
}

static size_t append(char *copy, size_t length, int32_t character)
{
    return length + (size_t)utf8proc_encode_char(character, (uint8_t *)copy + length);
}

Text bert_clean(BertSteps steps, Text text, char *copy)
{
    if (!steps.cleans && !steps.isolates_han)
        return text;

    size_t length = 0;
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = text_next(text, &offset);
        if (steps.cleans && is_dropped(character))
            continue;

        if (steps.isolates_han && is_han(character))
            length = append(copy, append(copy, append(copy, length, ' '), character), ' ');
        else
            length = append(copy, length,
                            steps.cleans && is_space_character(character) ? ' ' : character);
    }
    return (Text){copy, length};
}

Text bert_fold(BertSteps steps, Text text, char *copy)
{
    if (!steps.strips_accents && !steps.lowers)
        return text;

    size_t length = 0;
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = text_next(text, &offset);
        if (steps.strips_accents && old_class_of(character) == OLD_ACCENT)
            continue;

        length = append(copy, length, steps.lowers ? lower_case_of(character) : character);
        if (steps.lowers && character == DOTTED_CAPITAL_I)
            length = append(copy, length, COMBINING_DOT_ABOVE);
    }
    return (Text){copy, length};
}

bool is_bert_punctuation(int32_t character)
{
    /* ASCII's symbols count too. */
    bool is_symbol = character <= INT8_MAX && utf8proc_category_string(character)[0] == 'S';
    return is_symbol || old_class_of(character) == OLD_PUNCTUATION;
}
