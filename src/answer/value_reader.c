#include "answer/value_reader.h"

#include <utf8proc.h>

#include "base/sizes.h"

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    FIRST_PAIRED = 0x10000,
    LAST_CHARACTER = 0x10ffff,
    UNIT_DIGITS = 4
};

typedef struct {
    ValueReader *reader;
    Scanner *scanner;
    JsonOutput *output;
} Reading;

/* Where `c` is in `set`, which never holds a zero, or NULL. */
static const char *among(const char *set, char c)
{
    return c ? strchr(set, c) : NULL;
}

/* Each step below says yes if it has moved on. */

static Verdict finish_item(Reading r, JsonKind kind)
{
    r.reader->kind = kind;
    r.reader->phase = r.reader->depth == 0 ? VALUE_READ : VALUE_FOLLOWED;
    return VERDICT_YES;
}

static Verdict open_bracket(Reading r, bool is_object)
{
    ValueReader *reader = r.reader;
    if (reader->outer_depth + reader->depth == MAX_VALUE_DEPTH)
        return VERDICT_NO;

    emit_byte(r.output, r.scanner->text[r.scanner->at++]);
    reader->depth++;
    reader->objects = reader->objects << 1 | is_object;
    reader->is_key = is_object;
    reader->may_close = true;
    return VERDICT_YES;
}

static Verdict close_bracket(Reading r)
{
    ValueReader *reader = r.reader;
    bool is_object = reader->objects & 1;
    if (r.scanner->text[r.scanner->at] != (is_object ? '}' : ']'))
        return VERDICT_NO;

    emit_byte(r.output, r.scanner->text[r.scanner->at++]);
    reader->depth--;
    reader->objects >>= 1;
    reader->is_key = false;
    reader->may_close = false;
    return finish_item(r, is_object ? JSON_OBJECT : JSON_LIST);
}

static Verdict start_item(Reading r)
{
    ValueReader *reader = r.reader;
    if (!skip_blanks(r.scanner))
        return VERDICT_WAIT;
    if (reader->may_close && close_bracket(r) == VERDICT_YES)
        return VERDICT_YES;

    char next = r.scanner->text[r.scanner->at];
    Verdict raw = scan_marker(r.scanner, reader->raw_quote);
    if (raw == VERDICT_WAIT)
        return raw;

    reader->may_close = false;
    reader->start = r.scanner->at;
    if (raw == VERDICT_YES || next == '"' || (next == '\'' && reader->takes_python)) {
        emit_byte(r.output, '"');
        r.scanner->at += raw == VERDICT_NO;
        reader->quote = next;
        reader->phase = raw == VERDICT_YES ? VALUE_IN_RAW_STRING : VALUE_IN_STRING;
        return VERDICT_YES;
    }

    if (reader->is_key && !reader->raw_quote.text)
        return VERDICT_NO;
    if (!reader->is_key && (next == '{' || next == '['))
        return open_bracket(r, next == '{');
    reader->phase = reader->is_key ? VALUE_IN_BARE_KEY : VALUE_IN_WORD;
    return VERDICT_YES;
}

static Verdict follow_item(Reading r)
{
    ValueReader *reader = r.reader;
    if (!skip_blanks(r.scanner))
        return VERDICT_WAIT;
    if (r.scanner->text[r.scanner->at] != (reader->is_key ? ':' : ','))
        return reader->is_key ? VERDICT_NO : close_bracket(r);

    emit_byte(r.output, r.scanner->text[r.scanner->at++]);
    emit_byte(r.output, ' ');
    reader->is_key = !reader->is_key && (reader->objects & 1);
    reader->phase = VALUE_STARTS;
    return VERDICT_YES;
}

static Verdict scan_digits(Scanner *scanner, size_t count, uint32_t *number)
{
    static const char digits[] = "0123456789abcdef0123456789ABCDEF";
    if (scanner->length - scanner->at < count)
        return VERDICT_WAIT;

    *number = 0;
    for (size_t i = 0; i < count; i++) {
        const char *digit = among(digits, scanner->text[scanner->at++]);
        if (!digit)
            return VERDICT_NO;
        *number = *number * 16 + (uint32_t)(digit - digits) % 16;
    }
    return VERDICT_YES;
}

static bool is_surrogate(uint32_t unit, uint32_t first)
{
    return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

/* Half of a pair has no form in UTF-8, and so is refused. */
static Verdict scan_numbered(Scanner *scanner, size_t digits, uint32_t *character)
{
    Verdict verdict = scan_digits(scanner, digits, character);
    if (verdict != VERDICT_YES)
        return verdict;
    if (*character > LAST_CHARACTER || is_surrogate(*character, LOW_SURROGATES))
        return VERDICT_NO;
    if (!is_surrogate(*character, HIGH_SURROGATES))
        return VERDICT_YES;

    uint32_t low;
    verdict = scan_marker(scanner, (Marker){.text = "\\u"});
    if (verdict == VERDICT_YES)
        verdict = scan_digits(scanner, UNIT_DIGITS, &low);
    if (verdict != VERDICT_YES)
        return verdict;

    *character =
        FIRST_PAIRED + ((*character - HIGH_SURROGATES) << SURROGATE_BITS) + (low - LOW_SURROGATES);
    return is_surrogate(low, LOW_SURROGATES) ? VERDICT_YES : VERDICT_NO;
}

static Verdict scan_escape(Scanner *scanner, bool takes_python, uint32_t *character)
{
    static const char letters[] = "\"\\/bfnrt'";
    static const char meant[] = "\"\\/\b\f\n\r\t'";
    if (scanner->length - scanner->at < 2)
        return VERDICT_WAIT;

    char letter = scanner->text[scanner->at + 1];
    scanner->at += 2;
    if (!takes_python && among("'xU", letter))
        return VERDICT_NO;
    if (letter == 'u')
        return scan_numbered(scanner, UNIT_DIGITS, character);
    if (letter == 'x' || letter == 'U')
        return scan_numbered(scanner, letter == 'x' ? 2 : 2 * UNIT_DIGITS, character);

    const char *known = among(letters, letter);
    *character = known ? (uint32_t)meant[known - letters] : 0;
    return known ? VERDICT_YES : VERDICT_NO;
}

static Verdict read_escape(Reading r)
{
    uint32_t character;
    Scanner ahead = *r.scanner;
    Verdict verdict = scan_escape(&ahead, r.reader->takes_python, &character);
    if (verdict != VERDICT_YES)
        return verdict;

    char bytes[4];
    size_t length = (size_t)utf8proc_encode_char((int32_t)character, (uint8_t *)bytes);
    emit_escaped(r.output, (Text){bytes, length});
    *r.scanner = ahead;
    return VERDICT_YES;
}

static Verdict read_string(Reading r)
{
    Scanner *scanner = r.scanner;
    for (; scanner->at < scanner->length; scanner->at++) {
        const char *next = scanner->text + scanner->at;
        if (*next == '\\')
            return read_escape(r);
        if ((uint8_t)*next < ' ')
            return VERDICT_NO;

        if (*next == r.reader->quote) {
            scanner->at++;
            emit_byte(r.output, '"');
            return finish_item(r, JSON_STRING);
        }
        emit_escaped(r.output, (Text){next, 1});
    }
    return VERDICT_WAIT;
}

static Verdict read_raw_string(Reading r)
{
    Marker quote = r.reader->raw_quote;
    if (seek_marker(r.scanner, quote) != VERDICT_YES)
        return VERDICT_WAIT;

    size_t start = r.reader->start;
    size_t end = r.scanner->at - strlen(quote.text);
    emit_escaped(r.output, (Text){r.scanner->text + start, end - start});
    emit_byte(r.output, '"');
    return finish_item(r, JSON_STRING);
}

static Verdict read_bare_key(Reading r)
{
    Scanner *scanner = r.scanner;
    while (scanner->at < scanner->length && !among(":,{}<\n", scanner->text[scanner->at]))
        scanner->at++;
    if (scanner->at == scanner->length)
        return VERDICT_WAIT;

    Text key = {scanner->text + r.reader->start, scanner->at - r.reader->start};
    while (key.length > 0 && is_blank(key.bytes[key.length - 1]))
        key.length--;
    emit_string(r.output, key);
    return key.length > 0 ? finish_item(r, JSON_STRING) : VERDICT_NO;
}

/* Moves over at most `most` bytes of the set, and counts them. */
static size_t skip_any(Scanner *scanner, const char *set, size_t most)
{
    size_t count = 0;
    for (; count < most && scanner->at < scanner->length && among(set, scanner->text[scanner->at]);
         count++)
        scanner->at++;
    return count;
}

/* 0 if JSON has no such number. */
static JsonKind kind_of_number(Text word)
{
    static const char digits[] = "0123456789";
    Scanner scanner = scanner_of(word);
    skip_any(&scanner, "-", 1);
    if (!skip_any(&scanner, "0", 1) && !skip_any(&scanner, digits, SIZE_MAX))
        return 0;
    if (scanner.at == word.length)
        return JSON_INTEGER;

    if (skip_any(&scanner, ".", 1) && !skip_any(&scanner, digits, SIZE_MAX))
        return 0;
    if (skip_any(&scanner, "eE", 1)) {
        skip_any(&scanner, "+-", 1);
        if (!skip_any(&scanner, digits, SIZE_MAX))
            return 0;
    }
    return scanner.at == word.length ? JSON_FRACTION : 0;
}

static Verdict read_word(Reading r)
{
    static const struct {
        const char *json, *python;
        JsonKind kind;
    } constants[] = {{"true", "True", JSON_BOOLEAN},
                     {"false", "False", JSON_BOOLEAN},
                     {"null", "None", JSON_NULL}};

    Scanner *scanner = r.scanner;
    skip_any(scanner, "0123456789+-.EFNTaeflnorstu", SIZE_MAX);
    if (scanner->at == scanner->length && !scanner->is_whole)
        return VERDICT_WAIT;

    Text word = {scanner->text + r.reader->start, scanner->at - r.reader->start};
    JsonKind kind = kind_of_number(word);
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (texts_equal(word, text_of(constants[i].json)) ||
            (r.reader->takes_python && texts_equal(word, text_of(constants[i].python)))) {
            word = text_of(constants[i].json);
            kind = constants[i].kind;
        }

    emit_text(r.output, word);
    return kind ? finish_item(r, kind) : VERDICT_NO;
}

Verdict value_reader_read(ValueReader *reader, Scanner *scanner, JsonOutput *output)
{
    static Verdict (*const steps[])(Reading) = {[VALUE_STARTS] = start_item,
                                                [VALUE_IN_STRING] = read_string,
                                                [VALUE_IN_RAW_STRING] = read_raw_string,
                                                [VALUE_IN_BARE_KEY] = read_bare_key,
                                                [VALUE_IN_WORD] = read_word,
                                                [VALUE_FOLLOWED] = follow_item};

    Verdict verdict = VERDICT_YES;
    while (verdict == VERDICT_YES && reader->phase != VALUE_READ)
        verdict = steps[reader->phase]((Reading){reader, scanner, output});
    return verdict;
}

bool value_reader_read_all(ValueReader *reader, Scanner *scanner, JsonOutput *output)
{
    return value_reader_read(reader, scanner, output) == VERDICT_YES && !skip_blanks(scanner);
}
