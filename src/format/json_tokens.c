#include "format/json_tokens.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/sizes.h"

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    REPLACEMENT_CHARACTER = 0xfffd,
    FIRST_PAIRED_CHARACTER = 0x10000
};

bool json_expected(const JsonReader *reader, const char *what)
{
    size_t offset = (size_t)(reader->at - reader->start);
    if (reader->at == reader->end)
        return fail(reader->error, SINEW_BAD_FILE,
                    "%s is truncated: its JSON stops after %zu bytes", reader->file, offset);

    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += reader->start[i] == '\n';
    return fail(reader->error, SINEW_BAD_FILE,
                "%s is not valid JSON: expected %s at byte %zu, on line %zu", reader->file, what,
                offset, line);
}

bool json_lacks_memory(const JsonReader *reader)
{
    return fail(reader->error, SINEW_OUT_OF_MEMORY, "out of memory while reading %s", reader->file);
}

static bool skip_comment(JsonReader *reader)
{
    size_t left = (size_t)(reader->end - reader->at);
    if (left < 2 || (reader->at[1] != '/' && reader->at[1] != '*'))
        return false;

    bool is_line = reader->at[1] == '/';
    const char *closing = is_line ? "\n" : "*/";
    const char *found = memmem(reader->at + 2, left - 2, closing, strlen(closing));
    if (!found && !is_line)
        return false;

    /* Zeros are what a lost write leaves, and they may have taken settings with them. */
    const char *end = found ? found + strlen(closing) : reader->end;
    const char *zero = memchr(reader->at, '\0', (size_t)(end - reader->at));
    reader->at = zero ? zero : end;
    return true;
}

char json_skip_blanks(JsonReader *reader)
{
    for (;;) {
        char next = json_peek(reader);
        if (next == ' ' || next == '\n' || next == '\r' || next == '\t')
            reader->at++;
        else if (next != '/' || !skip_comment(reader))
            return next;
    }
}

static bool append(JsonReader *reader, const void *bytes, size_t count)
{
    char *token =
        grow(reader->token, &reader->capacity, reader->length + count + 1, 1, reader->error);
    if (!token)
        return false;

    memcpy(token + reader->length, bytes, count);
    reader->token = token;
    reader->length += count;
    token[reader->length] = '\0';
    return true;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Right only for letters. */
static char lowered(char letter)
{
    return (char)(letter | ('a' - 'A'));
}

/* The four digits after \u, or -1. */
static int32_t read_code_unit(JsonReader *reader)
{
    int32_t unit = 0;
    for (int i = 0; i < 4; i++, reader->at++) {
        char digit = json_peek(reader);
        if (!is_digit(digit) && (lowered(digit) < 'a' || lowered(digit) > 'f'))
            return -1;
        unit = unit * 16 + (is_digit(digit) ? digit - '0' : lowered(digit) - 'a' + 10);
    }
    return unit;
}

static bool is_among(int32_t unit, int32_t surrogates)
{
    return unit >= surrogates && unit < surrogates + (1 << SURROGATE_BITS);
}

/* Half of a pair becomes the replacement character. */
static int32_t read_character(JsonReader *reader)
{
    int32_t unit = read_code_unit(reader);
    if (!is_among(unit, HIGH_SURROGATES))
        return is_among(unit, LOW_SURROGATES) ? REPLACEMENT_CHARACTER : unit;

    const char *second = reader->at;
    if (reader->end - second >= 2 && second[0] == '\\' && second[1] == 'u') {
        reader->at += 2;
        int32_t low = read_code_unit(reader);
        if (is_among(low, LOW_SURROGATES))
            return FIRST_PAIRED_CHARACTER + ((unit - HIGH_SURROGATES) << SURROGATE_BITS) +
                   (low - LOW_SURROGATES);
    }
    reader->at = second;
    return REPLACEMENT_CHARACTER;
}

/* After the backslash. */
static bool read_escape(JsonReader *reader)
{
    static const char letters[] = "\"\\/bfnrtu";
    static const char meant[] = "\"\\/\b\f\n\r\t";
    const char *letter = strchr(letters, json_peek(reader));
    if (!letter || !*letter)
        return json_expected(reader, "an escape such as \\n or \\\\");

    reader->at++;
    if (*letter != 'u')
        return append(reader, meant + (letter - letters), 1);

    int32_t character = read_character(reader);
    if (character < 0)
        return json_expected(reader, "four hexadecimal digits");

    uint8_t bytes[4];
    return append(reader, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

bool json_read_string(JsonReader *reader)
{
    char quote = *reader->at++;
    reader->length = 0;
    for (;;) {
        const char *run = reader->at;
        const char *stop = run;
        while (stop < reader->end && *stop != quote && *stop != '\\' && *stop != '\0')
            stop++;

        reader->at = stop;
        if (json_peek(reader) == '\0')
            return json_expected(reader, "a closing quote");

        reader->at++;
        if (!append(reader, run, (size_t)(stop - run)))
            return false;
        if (*stop == quote)
            return true;
        if (!read_escape(reader))
            return false;
    }
}

/* `word` is in lower case. */
static bool take_word(JsonReader *reader, const char *word)
{
    size_t length = strlen(word);
    size_t present = smaller(length, (size_t)(reader->end - reader->at));
    for (size_t i = 0; i < present; i++)
        if (lowered(reader->at[i]) != word[i])
            return false;

    /* A word that the end cuts short is taken too, so that the error says so. */
    reader->at += present;
    return present == length;
}

static bool take(JsonReader *reader, char letter)
{
    bool is_next = json_peek(reader) == letter;
    reader->at += is_next;
    return is_next;
}

/* Returns whether there were any. The number stops at the most. */
static bool take_digits(JsonReader *reader, uint64_t *number)
{
    const char *first = reader->at;
    for (*number = 0; is_digit(json_peek(reader)); reader->at++)
        if (__builtin_mul_overflow(*number, 10U, number) ||
            __builtin_add_overflow(*number, (unsigned)(*reader->at - '0'), number))
            *number = UINT64_MAX;
    return reader->at > first;
}

static json_object *new_integer(uint64_t magnitude, bool is_negative)
{
    if (magnitude <= INT64_MAX)
        return json_object_new_int64(is_negative ? -(int64_t)magnitude : (int64_t)magnitude);
    return is_negative ? json_object_new_int64(INT64_MIN) : json_object_new_uint64(magnitude);
}

static bool keep(const JsonReader *reader, json_object *made, json_object **value)
{
    *value = made;
    return made || json_lacks_memory(reader);
}

static bool read_number(JsonReader *reader, json_object **value)
{
    const char *first = reader->at;
    bool is_negative = take(reader, '-');
    if (take_word(reader, "infinity"))
        return keep(reader, json_object_new_double(is_negative ? -INFINITY : INFINITY), value);

    uint64_t whole;
    if (!take_digits(reader, &whole))
        return json_expected(reader, is_negative ? "a digit" : "a value");

    uint64_t ignored;
    const char *whole_end = reader->at;
    if (take(reader, '.'))
        take_digits(reader, &ignored);
    if (take_word(reader, "e")) {
        if (!take(reader, '-'))
            take(reader, '+');
        if (!take_digits(reader, &ignored))
            return json_expected(reader, "a digit");
    }
    if (reader->at == whole_end)
        return keep(reader, new_integer(whole, is_negative), value);

    reader->length = 0;
    return append(reader, first, (size_t)(reader->at - first)) &&
           keep(reader, json_object_new_double_s(strtod(reader->token, NULL), reader->token),
                value);
}

bool json_read_scalar(JsonReader *reader, json_object **value)
{
    char first = json_peek(reader);
    if (first == '"' || first == '\'')
        return json_read_string(reader) &&
               keep(reader, json_object_new_string_len(reader->token, (int)reader->length), value);
    if (is_digit(first))
        return read_number(reader, value);

    if (take_word(reader, "true") || take_word(reader, "false"))
        return keep(reader, json_object_new_boolean(lowered(first) == 't'), value);
    if (take_word(reader, "nan"))
        return keep(reader, json_object_new_double(NAN), value);
    return take_word(reader, "null") || read_number(reader, value);
}
