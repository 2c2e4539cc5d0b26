#include "cli/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    READ_BYTES = 1 << 16,
    MAX_TEXT_BYTES = 1 << 30
};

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
        if (*length > MAX_TEXT_BYTES)
            error_set(error, SINEW_BAD_INPUT, "%s holds over 1 GB of text", path);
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
