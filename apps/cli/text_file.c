#include "cli/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/strings.h"

enum {
    READ_BYTES = 1 << 16,
    MAX_TEXT_MEBIBYTES = 128 /* the tokenizer takes no more */
};

char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

char *unquoted(char *text)
{
    text = trimmed(text);
    size_t length = strlen(text);
    if (length < 2 || !strchr("'\"", text[0]) || text[length - 1] != text[0])
        return text;

    text[length - 1] = '\0';
    return text + 1;
}

const char *with_home(const char *path, Region *region, Error *error)
{
    const char *home = getenv("HOME");
    bool names_home = strcmp(path, "~") == 0 || starts_with(path, "~/");
    return home && names_home && access(path, F_OK) != 0
               ? region_format(region, error, "%s%s", home, path + 1)
               : path;
}

static char *read_stream(FILE *file, const char *path, size_t *length, Error *error)
{
    char *text = NULL;
    size_t capacity = 0;
    *length = 0;
    while (!feof(file) && !failed(error)) {
        char *grown = grow(text, &capacity, *length + READ_BYTES + 1, 1, error);
        if (!grown)
            break;

        text = grown;
        *length += fread(text + *length, 1, READ_BYTES, file);
        text[*length] = '\0';
        if (ferror(file))
            error_set(error, SINEW_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
        if (*length > MAX_TEXT_MEBIBYTES << 20)
            error_set(error, SINEW_BAD_INPUT, "%s holds over %d MiB of text", path,
                      MAX_TEXT_MEBIBYTES);
    }
    return text;
}

char *read_text(const Context *context, const char *path, size_t *length)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file) {
        error_set(context->error, SINEW_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }

    char *text = read_stream(file, path, length, context->error);
    if (file != stdin)
        fclose(file);
    bool is_kept = region_adopt(context->region, text, context->error);
    return is_kept && !failed(context->error) ? text : NULL;
}

char *read_typed_text(const Context *context, const char *path)
{
    size_t length;
    char *text = read_text(context, path, &length);
    if (!text)
        return NULL;

    bool is_wide = starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff");
    if (is_wide || strlen(text) != length) {
        error_set(context->error, SINEW_BAD_FILE, "%s is not UTF-8 text: %s", path,
                  is_wide ? "it is UTF-16; save it as UTF-8" : "it holds a zero byte");
        return NULL;
    }

    return text + byte_order_mark_size(text, length);
}
