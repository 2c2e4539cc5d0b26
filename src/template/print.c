/* Values as Python prints them. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "template/letters.h"
#include "template/operations.h"
#include "template/strings.h"

enum {
    MAX_NUMBER = 48,
    STEPS_PER_CONVERSION = 32,

    /* Between these powers of ten, Python writes no exponent. */
    LEAST_PLAIN_POWER = -4,
    MOST_PLAIN_POWER = 15
};

/* Writes the fewest digits that read back as a positive number, and returns the power of ten of
 * the first. */
static int shortest_digits(Render *render, double real, char *digits)
{
    for (int decimals = 0;; decimals++) {
        char text[MAX_NUMBER];
        snprintf(text, sizeof text, "%.*e", decimals, real);
        spend(render, STEPS_PER_CONVERSION);

        uint64_t whole = 0;
        const char *next = text;
        for (; *next != 'e'; next++)
            if (*next != '.')
                whole = whole * 10 + (uint64_t)(*next - '0');
        int scale = (int)strtol(next + 1, NULL, 10) - decimals;

        /* A power of two has more room above than below, so the nearest may fail alone. */
        for (uint64_t candidate = whole; candidate <= whole + 1; candidate++) {
            snprintf(text, sizeof text, "%" PRIu64 "e%d", candidate, scale);
            if (strtod(text, NULL) == real || decimals == DBL_DECIMAL_DIG - 1)
                return scale + snprintf(digits, DBL_DECIMAL_DIG + 2, "%" PRIu64, candidate) - 1;
        }
    }
}

static void write_float(Render *render, Value *result, double real)
{
    static const char zeros[] = "000000000000000";

    if (signbit(real) && !isnan(real))
        string_write(render, result, "-", false);
    if (!isfinite(real)) {
        string_write(render, result, isnan(real) ? "nan" : "inf", false);
        return;
    }

    char digits[DBL_DECIMAL_DIG + 2];
    int power = shortest_digits(render, fabs(real), digits);
    int count = (int)strlen(digits);
    char text[MAX_NUMBER];
    if (power < LEAST_PLAIN_POWER || power > MOST_PLAIN_POWER)
        snprintf(text, sizeof text, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1,
                 power);
    else if (power < 0)
        snprintf(text, sizeof text, "0.%.*s%s", -power - 1, zeros, digits);
    else if (count <= power + 1)
        snprintf(text, sizeof text, "%s%.*s.0", digits, power + 1 - count, zeros);
    else
        snprintf(text, sizeof text, "%.*s.%s", power + 1, digits, digits + power + 1);
    string_write(render, result, text, false);
}

/* Not inlined, to keep its buffers out of the recursion. */
__attribute__((noinline)) static void write_number(Render *render, Value *result, Value number)
{
    if (number.kind == KIND_FLOAT) {
        write_float(render, result, number.real);
        return;
    }

    char text[MAX_NUMBER];
    snprintf(text, sizeof text, "%" PRId64, number.integer);
    spend(render, STEPS_PER_CONVERSION / 4);
    string_write(render, result, text, false);
}

bool escape_unprintable(int32_t character, char *escape)
{
    static const char plain[] = "\\\n\r\t";
    const char *known = character > 0 && character < 0x80 ? strchr(plain, character) : NULL;
    if (known)
        snprintf(escape, MAX_ESCAPE, "\\%c", "\\nrt"[known - plain]);
    else if (is_printable(character))
        return false;
    else if (character <= 0xff)
        snprintf(escape, MAX_ESCAPE, "\\x%02x", (unsigned)character);
    else
        snprintf(escape, MAX_ESCAPE, character <= 0xffff ? "\\u%04x" : "\\U%08x",
                 (unsigned)character);
    return true;
}

static bool escape_apostrophe_too(int32_t character, char *escape)
{
    if (character != '\'')
        return escape_unprintable(character, escape);

    snprintf(escape, MAX_ESCAPE, "\\'");
    return true;
}

static void write_quoted(Render *render, Value *result, Value string)
{
    bool uses_double =
        memchr(string.bytes, '\'', string.length) && !memchr(string.bytes, '"', string.length);
    const char *quote = uses_double ? "\"" : "'";

    string_write(render, result, string.is_markup ? "Markup(" : "", false);
    string_write(render, result, quote, false);
    string_append_escaped(render, result, string,
                          uses_double ? escape_unprintable : escape_apostrophe_too);
    string_write(render, result, quote, false);
    string_write(render, result, string.is_markup ? ")" : "", false);
}

static void write_repr(Render *render, Value *result, Value value);

static void write_items(Render *render, Value *result, Value value, const char *opening,
                        const char *closing)
{
    string_write(render, result, opening, false);
    for (size_t i = 0; i < value.length && running(render); i++) {
        if (i > 0)
            string_write(render, result, value.kind == KIND_DICT && i % 2 ? ": " : ", ", false);
        write_repr(render, result, value.items[i]);
    }
    string_write(render, result, closing, false);
}

static void write_repr(Render *render, Value *result, Value value)
{
    if (!descend(render))
        return;

    if (value.kind == KIND_UNDEFINED || value.kind == KIND_NONE) {
        string_write(render, result, kind_name(value), false);
    } else if (value.kind == KIND_BOOLEAN) {
        string_write(render, result, value.integer ? "True" : "False", false);
    } else if (is_number(value)) {
        write_number(render, result, value);
    } else if (value.kind == KIND_STRING) {
        write_quoted(render, result, value);
    } else if (value.kind == KIND_LIST) {
        write_items(render, result, value, "[", "]");
    } else if (value.kind == KIND_TUPLE) {
        write_items(render, result, value, "(", value.length == 1 ? ",)" : ")");
    } else if (value.kind == KIND_DICT) {
        write_items(render, result, value, "{", "}");
    } else if (value.kind >= KIND_KEYS && value.kind <= KIND_PAIRS) {
        string_write(render, result, kind_name(value), false);
        write_items(render, result, value, "([", "])");
    } else if (value.kind == KIND_NAMESPACE) {
        write_items(render, result, value.items[0], "<Namespace {", "}>");
    } else {
        render_refuse(render, "printing a %s", kind_name(value));
    }
    render->depth--;
}

Value value_repr(Render *render, Value value)
{
    Value result = of_text("");
    write_repr(render, &result, value);
    return result;
}

Value value_text(Render *render, Value value)
{
    if (value.kind == KIND_STRING)
        return value;
    return value.kind == KIND_UNDEFINED ? of_text("") : value_repr(render, value);
}

static bool escape_html(int32_t character, char *escape)
{
    static const char special[] = "&<>'\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};

    const char *found = character > 0 && character < 0x80 ? strchr(special, character) : NULL;
    if (found)
        snprintf(escape, MAX_ESCAPE, "%s", entities[found - special]);
    return found != NULL;
}

Value value_markup(Render *render, Value value)
{
    if (value.is_markup)
        return value;

    Value result = of_text("");
    string_append_escaped(render, &result, value_text(render, value), escape_html);
    result.is_markup = true;
    return result;
}
