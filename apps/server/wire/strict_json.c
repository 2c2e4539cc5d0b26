#include "server/wire/strict_json.h"

#include "answer/toolset.h"
#include "server/limits.h"
#include "text/utf8_stream.h"

static const char WHAT[] = "the request";

/* Where the string that starts at `quote` ends, or NULL if it has a zero. json-c cuts a key there,
 * and the library any text. */
static const char *end_of_string(const char *quote)
{
    const char *at = quote + 1;
    for (; *(at += strcspn(at, "\"\\")) == '\\'; at += at[1] ? 2 : 1)
        if (strncmp(at, "\\u0000", strlen("\\u0000")) == 0)
            return NULL;
    return *at ? at : at - 1;
}

/* json-c takes most of a kilobyte for each object, so they are counted before it sees them. */
static bool check_shape(const char *text, Error *error)
{
    size_t depth = 0;
    size_t brackets = 0;
    size_t commas = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '"' && !(at = end_of_string(at)))
            return fail(error, SINEW_BAD_INPUT, "%s holds a zero byte, as \\u0000", WHAT);

        bool opens = *at == '{' || *at == '[';
        depth += opens;
        depth -= depth > 0 && (*at == '}' || *at == ']');
        brackets += opens;
        commas += *at == ',';
        if (depth > MAX_NESTING)
            return fail(error, SINEW_BAD_INPUT, "%s nests more than %d deep", WHAT, MAX_NESTING);
    }

    return (brackets <= MAX_JSON_BRACKETS && commas < MAX_JSON_ITEMS) ||
           fail(error, SINEW_BAD_INPUT, "%s may have at most %d items, in %d objects and lists",
                WHAT, MAX_JSON_ITEMS, MAX_JSON_BRACKETS);
}

Json read_strict_json(Text body, Error *error)
{
    Json root = {.file = WHAT, .key = "the top level", .error = error};
    size_t valid = text_valid_length(body);
    if (valid < body.length)
        error_set(error, SINEW_BAD_INPUT, "%s is not UTF-8 at byte %zu", WHAT, valid);
    else if (strlen(body.bytes) < body.length)
        error_set(error, SINEW_BAD_INPUT, "%s holds a zero byte", WHAT);
    else if (check_shape(body.bytes, error))
        root.value = parse_given_json(body.bytes, JSON_OBJECT, WHAT, error);
    return root;
}

void put_json_string(FILE *file, Text text)
{
    Utf8Stream stream = {0};
    fputc('"', file);
    for (size_t i = 0; i <= text.length; i++) {
        char whole[3 * (1 + 3)];
        char escaped[sizeof whole * LONGEST_JSON_ESCAPE];
        JsonOutput output = {escaped, .capacity = sizeof escaped};
        size_t length = i < text.length ? utf8_stream_add(&stream, text.bytes + i, 1, whole)
                                        : utf8_stream_end(&stream, whole);
        emit_escaped(&output, (Text){whole, length});
        fwrite(escaped, 1, output.length, file);
    }
    fputc('"', file);
}

void put_json_text(FILE *file, const char *before, const char *text)
{
    fputs(before, file);
    if (text)
        put_json_string(file, text_of(text));
    else
        fputs("null", file);
}
