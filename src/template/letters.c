#include "template/letters.h"

#include <utf8proc.h>

#include "base/sizes.h"
#include "template/strings.h"

enum {
    DOTTED_CAPITAL_I = 0x130,
    APOSTROPHE_N = 0x149,
    DOT_ABOVE = 0x307,
    CAPITAL_SIGMA = 0x3a3,
    IOTA = 0x3b9,
    FINAL_SIGMA = 0x3c2,
    MAX_FOLDED = 4
};

typedef struct {
    int32_t first, last;
} Characters;

/* Unicode's Other_Lowercase and Other_Uppercase, and the punctuation that may be inside a word.
 * utf8proc has none of the three. */
static const Characters OTHER_LOWER[] = {
    {0xaa, 0xaa},       {0xba, 0xba},       {0x2b0, 0x2b8},     {0x2c0, 0x2c1},
    {0x2e0, 0x2e4},     {0x345, 0x345},     {0x37a, 0x37a},     {0x10fc, 0x10fc},
    {0x1d2c, 0x1d6a},   {0x1d78, 0x1d78},   {0x1d9b, 0x1dbf},   {0x2071, 0x2071},
    {0x207f, 0x207f},   {0x2090, 0x209c},   {0x2170, 0x217f},   {0x24d0, 0x24e9},
    {0x2c7c, 0x2c7d},   {0xa69c, 0xa69d},   {0xa770, 0xa770},   {0xa7f2, 0xa7f4},
    {0xa7f8, 0xa7f9},   {0xab5c, 0xab5f},   {0xab69, 0xab69},   {0x10780, 0x10780},
    {0x10783, 0x10785}, {0x10787, 0x107b0}, {0x107b2, 0x107ba}, {0x1e030, 0x1e06d}};
static const Characters OTHER_UPPER[] = {
    {0x2160, 0x216f}, {0x24b6, 0x24cf}, {0x1f130, 0x1f149}, {0x1f150, 0x1f169}, {0x1f170, 0x1f189}};
static const Characters INSIDE_WORDS[] = {
    {'\'', '\''},     {'.', '.'},       {':', ':'},       {0xb7, 0xb7},
    {0x387, 0x387},   {0x55f, 0x55f},   {0x5f4, 0x5f4},   {0x2018, 0x2019},
    {0x2024, 0x2024}, {0x2027, 0x2027}, {0xfe13, 0xfe13}, {0xfe52, 0xfe52},
    {0xfe55, 0xfe55}, {0xff07, 0xff07}, {0xff0e, 0xff0e}, {0xff1a, 0xff1a}};

static bool is_among(int32_t character, const Characters *runs, size_t count)
{
    for (size_t i = 0; i < count && runs[i].first <= character; i++)
        if (character <= runs[i].last)
            return true;
    return false;
}

static bool in_categories(int32_t character, utf8proc_category_t first, utf8proc_category_t last)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= first && category <= last;
}

size_t valid_text_length(const char *bytes, size_t length)
{
    size_t valid = 0;
    while (valid < length) {
        size_t next = valid;
        if ((uint8_t)bytes[valid] < 0x80)
            next++;
        else if (string_next(of_bytes(bytes, length), &next) < 0)
            break;
        valid = next;
    }
    return valid;
}

bool is_white_space(int32_t character)
{
    return character == '\t' || character == 0x1f || is_line_break(character) ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
}

bool is_line_break(int32_t character)
{
    return (character >= '\n' && character <= '\r') || (character >= 0x1c && character <= 0x1e) ||
           character == 0x85 || character == 0x2028 || character == 0x2029;
}

bool is_printable(int32_t character)
{
    return character == ' ' || in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

bool is_letter(int32_t character)
{
    return in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_letter_or_number(int32_t character)
{
    return is_letter(character) ||
           in_categories(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_decimal(int32_t character)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ND;
}

static LetterCase case_of(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    if (category == UTF8PROC_CATEGORY_LL || is_among(character, OTHER_LOWER, COUNT_OF(OTHER_LOWER)))
        return CASE_LOWER;
    if (category == UTF8PROC_CATEGORY_LU || is_among(character, OTHER_UPPER, COUNT_OF(OTHER_UPPER)))
        return CASE_UPPER;
    return category == UTF8PROC_CATEGORY_LT ? CASE_TITLE : CASE_NONE;
}

static bool is_case_ignorable(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK ||
           is_among(character, INSIDE_WORDS, COUNT_OF(INSIDE_WORDS));
}

static bool has_cased_neighbour(Value string, size_t offset, Side side)
{
    while (side == SIDE_LEFT ? offset > 0 : offset < string.length) {
        int32_t character =
            side == SIDE_LEFT ? string_previous(string, &offset) : string_next(string, &offset);
        if (!is_case_ignorable(character))
            return case_of(character) != CASE_NONE;
    }
    return false;
}

int32_t lower_case_at(const char *bytes, size_t length, size_t offset)
{
    Value string = of_bytes(bytes, length);
    size_t end = offset;
    int32_t character = string_next(string, &end);
    bool is_final = character == CAPITAL_SIGMA && has_cased_neighbour(string, offset, SIDE_LEFT) &&
                    !has_cased_neighbour(string, end, SIDE_RIGHT);
    return is_final ? FINAL_SIGMA : utf8proc_tolower(character);
}

static void write_lower(Render *render, Value *result, Value string, size_t start)
{
    bool mark = string_mark(string, start);
    string_write_character(render, result, lower_case_at(string.bytes, string.length, start), mark);
    if (string_next(string, &start) == DOTTED_CAPITAL_I)
        string_write_character(render, result, DOT_ABOVE, mark);
}

/* utf8proc maps one character to one. Those that become several, as a sharp s becomes SS, are the
 * ones that case folding expands, and it gives their parts. */
static void write_raised(Render *render, Value *result, int32_t character, bool is_title, bool mark)
{
    int32_t parts[MAX_FOLDED];
    int boundary = 0;
    utf8proc_ssize_t count = 1;
    if (character >= 0x80 && case_of(character) != CASE_UPPER)
        count = utf8proc_decompose_char(character, parts, MAX_FOLDED, UTF8PROC_CASEFOLD, &boundary);
    if (count <= 1 || count > MAX_FOLDED) {
        int32_t raised = is_title ? utf8proc_totitle(character) : utf8proc_toupper(character);
        string_write_character(render, result, raised, mark);
        return;
    }

    if (is_title && (character == APOSTROPHE_N || parts[count - 1] == IOTA))
        render_refuse(render, "the title case of U+%04X", (unsigned)character);
    for (utf8proc_ssize_t i = 0; i < count; i++)
        string_write_character(render, result,
                               is_title && i > 0 ? parts[i] : utf8proc_toupper(parts[i]), mark);
}

Value string_in_case(Render *render, Value string, LetterCase wanted)
{
    Value result = of_text("");
    bool follows_cased = false;
    for (size_t offset = 0; offset < string.length && running(render);) {
        size_t start = offset;
        int32_t character = string_next(string, &offset);
        bool is_title =
            wanted == CASE_TITLE ? !follows_cased : wanted == CASE_CAPITALIZED && start == 0;
        if (is_title || wanted == CASE_UPPER)
            write_raised(render, &result, character, is_title, string_mark(string, start));
        else
            write_lower(render, &result, string, start);
        follows_cased = wanted == CASE_TITLE && case_of(character) != CASE_NONE;
    }
    result.is_markup = string.is_markup;
    return result;
}

bool string_has_case(Render *render, Value string, LetterCase wanted)
{
    bool has_cased = false;
    for (size_t offset = 0; offset < string.length && spend(render, 1);) {
        LetterCase found = case_of(string_next(string, &offset));
        if (found != CASE_NONE && found != wanted)
            return false;
        has_cased |= found == wanted;
    }
    return has_cased;
}
