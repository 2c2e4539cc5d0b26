#include "models/shared/embodiment_words.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/strings.h"
#include "text/text.h"

/* 0 if the word is not of this kind. */
static size_t value_of(const EmbodimentWord *kind, const char *word)
{
    if (!starts_with(word, kind->start))
        return 0;

    const char *value = word + strlen(kind->start);
    for (size_t i = 0; kind->values && kind->values[i]; i++)
        if (strcmp(value, kind->values[i]) == 0)
            return i + 1;

    char *end = NULL;
    size_t count = strtoul(value, &end, 10);
    return isdigit((unsigned char)*value) && *end == '\0' && count <= kind->most ? count : 0;
}

static void take_word(const EmbodimentWord *known, size_t count, const char *word,
                      const char *usage, Error *error)
{
    const EmbodimentWord *kind = known;
    while (kind < known + count && value_of(kind, word) == 0)
        kind++;

    bool is_known = kind < known + count;
    if (is_known && (*kind->chosen == 0 || *kind->chosen == value_of(kind, word)))
        *kind->chosen = value_of(kind, word);
    else
        error_set(error, SINEW_BAD_INPUT, "--embodiment has \"%.100s\"%s, but it takes %s", word,
                  is_known ? " after another choice of that" : "", usage);
}

void read_embodiment_words(const PolicySource *source, const EmbodimentWord *known, size_t count,
                           const char *usage)
{
    for (const char *text = source->embodiment; text;) {
        size_t length = strcspn(text, ",");
        Text stripped = text_stripped((Text){text, length});
        Path word =
            path_format("%.*s", (int)smaller(stripped.length, sizeof word.text), stripped.bytes);
        take_word(known, count, word.text, usage, source->config.error);
        text = text[length] ? text + length + 1 : NULL;
    }
}
