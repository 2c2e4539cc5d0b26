#include "format/yaml.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/strings.h"
#include "format/json_syntax.h"
#include "format/json_write.h"
#include "format/limits.h"

#define BLANKS " \t\r"
#define DIGITS "0123456789"

typedef struct {
    char *rest; /* of a copy of the text, which is cut up as it is read */
    char *line; /* without its indent. NULL at the end */
    size_t indent, number;
    const char *file;
    Error *error;
} Reader;

static void advance(Reader *reader)
{
    while ((reader->line = strsep(&reader->rest, "\n"))) {
        reader->number++;
        reader->indent = strspn(reader->line, " ");
        reader->line += reader->indent;
        for (size_t end = strlen(reader->line); end > 0 && strchr(BLANKS, reader->line[end - 1]);)
            reader->line[--end] = '\0';
        if (*reader->line && *reader->line != '#' && strcmp(reader->line, "---") != 0)
            return;
    }
}

static bool is_item(const char *line)
{
    return strcmp(line, "-") == 0 || starts_with(line, "- ");
}

/* In place. What follows the closing quote is a comment. */
static void unquote(char *text)
{
    char quote = *text;
    int escape = quote == '"' ? '\\' : quote;
    for (const char *from = text + 1; *from; *text++ = *from++) {
        if (*from == escape && (from[1] == quote || from[1] == escape))
            from++;
        else if (*from == quote)
            break;
    }
    *text = '\0';
}

static bool is_quoted(const char *text)
{
    return *text == '"' || *text == '\'';
}

/* The colon after the line's key, or NULL if it has none. */
static char *find_colon(char *line)
{
    char *colon = is_quoted(line) ? strchr(line + 1, *line) : line;
    while (colon && (colon = strchr(colon, ':')) && colon[1] && colon[1] != ' ')
        colon++;
    return is_item(line) || strchr("[{", *line) ? NULL : colon;
}

static json_object *plain_scalar(const Reader *reader, const char *text)
{
    static const char *const yes[] = {"true", "True", "TRUE", "yes", "on", NULL};
    static const char *const no[] = {"false", "False", "FALSE", "no", "off", NULL};
    if (is_listed(yes, text) || is_listed(no, text))
        return json_object_new_boolean(is_listed(yes, text));

    /* A leading zero makes an integer octal. */
    const char *digits = text + (*text == '-');
    size_t count = strspn(digits, DIGITS);
    if (count > 0 && !digits[count] && (count == 1 || *digits != '0'))
        return json_object_new_int64(strtoll(text, NULL, 10));

    /* What only looks like a number, such as a date or a version, is a string. */
    bool is_real = count > 0 && digits[count] && !digits[strspn(digits, DIGITS ".eE+-")];
    json_object *number = NULL;
    Error fault = {0};
    if (is_real && json_parse_value(text, strlen(text), reader->file, &number, &fault))
        return number;
    return fault.status == SINEW_OUT_OF_MEMORY ? NULL : json_object_new_string(text);
}

/* Joins to `text` the lines that go on with it, which lie further on in the same copy. */
static json_object *read_scalar(Reader *reader, char *text, size_t indent)
{
    static const char *const nothing[] = {"", "~", "null", "Null", "NULL", NULL};
    char *end = text + strlen(text);
    for (; reader->line &&
           (reader->indent > indent || (reader->indent == indent && is_item(reader->line)));
         advance(reader)) {
        size_t length = strlen(reader->line);
        if (end > text)
            *end++ = ' ';
        end = (char *)memmove(end, reader->line, length + 1) + length;
    }

    bool was_quoted = is_quoted(text);
    char *comment = strstr(text, " #");
    if (was_quoted)
        unquote(text);
    for (; !was_quoted && comment && comment > text && *comment == ' '; comment--)
        *comment = '\0';
    if (!was_quoted && is_listed(nothing, text))
        return NULL;

    json_object *value = was_quoted ? json_object_new_string(text) : plain_scalar(reader, text);
    if (!value)
        error_set(reader->error, SINEW_OUT_OF_MEMORY, "out of memory in %s", reader->file);
    return value;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_YAML_NESTING deep */
static json_object *read_mapping(Reader *reader, size_t depth)
{
    Json mapping = {json_object_new_object(), reader->file, "a mapping", reader->error};
    size_t indent = reader->indent;
    if (!mapping.value)
        error_set(reader->error, SINEW_OUT_OF_MEMORY, "out of memory in %s", reader->file);

    while (reader->line && reader->indent == indent && !failed(reader->error)) {
        char *key = reader->line;
        char *colon = find_colon(key);
        if (!colon || starts_with(key, "<<") ||
            !check_limit(reader->file, depth + 1, MAX_YAML_NESTING, "levels of nesting",
                         reader->error))
            break;

        char *text = colon + 1 + strspn(colon + 1, BLANKS);
        while (colon > key && strchr(BLANKS, colon[-1]))
            colon--;
        *colon = '\0';
        if (*text == '#')
            *text = '\0';
        if (is_quoted(key))
            unquote(key);

        advance(reader);
        bool nests = !*text && reader->line && reader->indent > indent && find_colon(reader->line);
        json_object *value =
            nests ? read_mapping(reader, depth + 1) : read_scalar(reader, text, indent);
        json_set(mapping, key, (Json){.value = value});
        json_object_put(value);
    }

    if (reader->line && (reader->indent >= indent || depth == 0))
        error_set(reader->error, SINEW_BAD_FILE,
                  "%s: line %zu is not a \"key: value\" of the YAML that sinew reads", reader->file,
                  reader->number);
    return mapping.value;
}

Json yaml_parse(const char *text, size_t length, const char *file, Error *error)
{
    Json root = {.file = file, .key = "the top level", .error = error};
    size_t mark = byte_order_mark_size(text, length);
    text += mark;
    length -= mark;
    if (check_limit(file, length, MAX_YAML_BYTES, "bytes", error) && memchr(text, '\0', length))
        error_set(error, SINEW_BAD_FILE, "%s is not the text of a config", file);
    char *copy = failed(error) ? NULL : allocate(length + 1, 1, error);
    if (!copy)
        return root;

    Reader reader = {.rest = memcpy(copy, text, length), .file = file, .error = error};
    advance(&reader);
    root.value = read_mapping(&reader, 0);
    free(copy);
    if (failed(error)) {
        json_close(root);
        root.value = NULL;
    }
    return root;
}

Json yaml_open(const char *path, Error *error)
{
    MappedFile file;
    if (!file_map(&file, path, error))
        return (Json){.file = path, .key = "the top level", .error = error};

    Json root = yaml_parse((const char *)file.bytes, file.size, path, error);
    file_unmap(&file);
    return root;
}
