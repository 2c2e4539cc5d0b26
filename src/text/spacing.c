#include "text/spacing.h"

#include "base/sizes.h"

bool starts_with_mark(Text text)
{
    return text.length >= MARK_BYTES && memcmp(text.bytes, MARK, MARK_BYTES) == 0;
}

size_t spacing_bound(Spacing spacing, size_t length)
{
    return size_sum(size_product(length, spacing.marks ? MARK_BYTES : 1),
                    spacing.prepends ? MARK_BYTES : 0);
}

static size_t append_mark(char *copy, size_t length)
{
    memcpy(copy + length, MARK, MARK_BYTES);
    return length + MARK_BYTES;
}

Text respace(Spacing spacing, Text text, char *copy)
{
    if (text.length == 0 || (!spacing.marks && !spacing.prepends))
        return text;

    size_t length = spacing.prepends ? append_mark(copy, 0) : 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] != ' ' || !spacing.marks)
            copy[length++] = text.bytes[i];
        else if (!spacing.squeezes || (i > 0 && text.bytes[i - 1] != ' '))
            length = append_mark(copy, length);
    }

    /* SentencePiece trims the end last, and so also takes marks that the text itself had. */
    while (spacing.squeezes && length >= MARK_BYTES &&
           starts_with_mark((Text){copy + length - MARK_BYTES, MARK_BYTES}))
        length -= MARK_BYTES;
    return (Text){copy, length};
}

Text unmark(Text text, char *copy)
{
    size_t length = 0;
    for (size_t i = 0; i < text.length; length++) {
        bool is_mark = starts_with_mark(text_slice(text, i, text.length));
        copy[length] = (char)(is_mark ? ' ' : text.bytes[i]);
        i += is_mark ? MARK_BYTES : 1;
    }
    return (Text){copy, length};
}
