#include "models/policies/groot/task.h"

#include <string.h>
#include <utf8proc.h>

#include "template/characters.h"

static bool is_kept(int32_t character, TaskStyle style)
{
    return !style.is_formal || is_letter_or_number(character) || is_white_space(character) ||
           (style.keeps_underscores && character == '_');
}

/* `quote` is the one around the text, or 0 if nothing is escaped. */
static void append_character(Prompt *prompt, int32_t character, char quote)
{
    char text[MAX_ESCAPE];
    if (quote && character == quote)
        prompt_format(prompt, "\\%c", quote);
    else if (quote && escape_unprintable(character, text))
        prompt_format(prompt, "%s", text);
    else
        prompt_append(prompt, text, (size_t)utf8proc_encode_char(character, (uint8_t *)text));
}

void append_styled_task(Prompt *prompt, const char *task, TaskStyle style)
{
    size_t length = strlen(task);
    if (valid_text_length(task, length) < length) {
        prompt_append(prompt, task, length);
        return;
    }

    char quote = 0;
    if (style.is_listed) {
        quote = !style.is_formal && strchr(task, '\'') && !strchr(task, '"') ? '"' : '\'';
        prompt_format(prompt, "[%c", quote);
    }

    for (size_t offset = 0; offset < length;) {
        int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)task + offset, -1, &character);
        if (style.is_formal)
            character = lower_case_at(task, length, offset);
        if (is_kept(character, style))
            append_character(prompt, character, quote);
        offset += (size_t)size;
    }

    if (style.is_listed)
        prompt_format(prompt, "%c]", quote);
}
