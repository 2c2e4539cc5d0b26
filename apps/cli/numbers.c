#include "cli/numbers.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/strings.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MINUS_SIGN "\u2212"
#define EN_DASH "\u2013"
#define NO_BREAK_SPACE "\u00a0"

#define DECIMAL_COMMAS                                                                             \
    "its commas may be decimal ones; write 0.5 for 0,5, and commas between values"

static bool take(const char **text, const char *start)
{
    bool is_there = starts_with(*text, start);
    *text += is_there ? strlen(start) : 0;
    return is_there;
}

bool take_number(const char **text, double *number)
{
    const char *digits = *text;
    bool has_minus = take(&digits, MINUS_SIGN) || take(&digits, EN_DASH);
    char *end;
    *number = strtod(digits, &end);
    if (end == digits || isspace((unsigned char)*digits) || (has_minus && strchr("+-", *digits)))
        return false;

    *number = has_minus ? -*number : *number;
    *text = end;
    return true;
}

static bool take_space(const char **text)
{
    bool is_plain = isspace((unsigned char)**text);
    *text += is_plain;
    return is_plain || take(text, NO_BREAK_SPACE);
}

/* A name such as np.float32, and the mark after it. */
static bool take_name(const char **text, char mark)
{
    size_t length = strspn(*text, LETTERS) ? strspn(*text, LETTERS "0123456789_.") : 0;
    bool is_there = length > 0 && (*text)[length] == mark;
    *text += is_there ? length + 1 : 0;
    return is_there;
}

typedef struct {
    const char *rest;
    float *values;
    size_t count;
    size_t calls, lists; /* the round and the square brackets that are open */
    bool has_ended_row;

    const char *number_end; /* of the last one */
    char separator;         /* since then: 0 for none, a space, or else a comma or a semicolon */
    bool has_bare_comma;    /* between two digits, where a decimal one would be */
    bool has_other_separator;
} Reader;

static const char *add_value(Reader *r, const char *start, double value)
{
    if (r->count > 0 && !r->separator)
        return "two of its values have nothing between them";
    if (r->has_ended_row)
        return "it has several rows, and may have only one";

    bool is_bare =
        r->separator == ',' && start == r->number_end + 1 && isdigit((unsigned char)*start);
    r->has_bare_comma |= is_bare;
    r->has_other_separator |= r->count > 0 && (r->separator != ',' || start != r->number_end + 1);
    r->values[r->count++] = (float)value;
    r->number_end = r->rest;
    r->separator = 0;
    return NULL;
}

static const char *add_separator(Reader *r)
{
    if (r->count == 0 || (r->separator && r->separator != ' '))
        return "a value is missing before a comma";
    r->separator = *r->rest++;
    return NULL;
}

static const char *close_bracket(size_t *open)
{
    if (*open == 0)
        return "it closes a bracket that it never opened";
    --*open;
    return NULL;
}

/* Such as dtype and device, which follow the row, up to the bracket that ends their call. */
static void skip_keywords(Reader *r)
{
    for (size_t inner = 0; *r->rest && (*r->rest != ')' || inner > 0); r->rest++)
        inner = inner + (*r->rest == '(') - (*r->rest == ')');
    r->separator = ' ';
}

static const char *read_item(Reader *r)
{
    const char *start = r->rest;
    double value;
    if (take_number(&r->rest, &value))
        return add_value(r, start, value);
    if (*r->rest == ',' || *r->rest == ';')
        return add_separator(r);
    if (take(&r->rest, ")"))
        return close_bracket(&r->calls);

    if (take(&r->rest, "]")) {
        r->has_ended_row = true;
        return close_bracket(&r->lists);
    }

    if (take_space(&r->rest)) {
        if (!r->separator)
            r->separator = ' ';
        return NULL;
    }

    if (take(&r->rest, "["))
        r->lists++;
    else if (take(&r->rest, "(") || take_name(&r->rest, '('))
        r->calls++;
    else if (r->has_ended_row && r->calls > 0 && take_name(&r->rest, '='))
        skip_keywords(r);
    else
        return starts_with(start, "...")
                   ? "it was shortened when it was printed; print its tolist()"
                   : "not all of it is numbers";
    return NULL;
}

const char *read_number_list(const char *text, float *values, size_t *count)
{
    Reader r = {.rest = text, .values = values};
    const char *fault = NULL;
    while (*r.rest && !fault)
        fault = read_item(&r);

    *count = r.count;
    if (fault)
        return fault;
    if (r.calls > 0 || r.lists > 0)
        return "a bracket stays open; if the list has spaces, put all of it in quotes";

    /* A point anywhere shows that the commas are not decimal. */
    return r.has_bare_comma && r.has_other_separator && !strchr(text, '.') ? DECIMAL_COMMAS : NULL;
}
