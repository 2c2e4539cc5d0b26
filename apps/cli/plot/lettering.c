#include "cli/plot/lettering.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

#include "base/sizes.h"

#define UNKNOWN_GLYPH "01 61 6a 0a 01"
#define DOTS "..."

enum {
    LETTER_GAP = 3,
    SPACE_WIDTH = 2,
    CURVE_PIECES = 5,
    MOST_POINTS = 64 /* of a stroke */
};

/* A point is two hexadecimal digits: pixels to the right, and down from the top of a capital. Small
 * letters start at 3, and stand on a. A point after ~ bends the line between its neighbours towards
 * itself, and a comma lifts the pen. */
static const char *const GLYPHS[] = {
    [' '] = "",
    ['!'] = "00 07,0a",
    ['"'] = "00 03,30 33",
    ['#'] = "30 1a,60 4a,03 73,07 77",
    ['$'] = "62 ~51 31 ~01 03 ~04 35 ~66 67 ~69 39 ~19 08,30 3b",
    ['%'] = "80 1a,20 ~00 02 ~04 24 ~34 32 ~30 20,76 ~66 68 ~6a 7a ~9a 98 ~96 76",
    ['&'] = "8a 23 ~10 30 ~60 53 15 ~06 08 ~0a 3a ~6a 75",
    ['\''] = "00 03",
    ['('] = "20 ~03 06 ~09 2c",
    [')'] = "00 ~23 26 ~29 0c",
    ['*'] = "20 24,01 43,03 41",
    ['+'] = "06 66,33 39",
    [','] = "19 1a 0c",
    ['-'] = "06 46",
    ['.'] = "09 0a",
    ['/'] = "40 0b",
    ['0'] = "30 ~60 64 66 ~6a 3a ~0a 06 04 ~00 30",
    ['1'] = "12 30 3a,0a 6a",
    ['2'] = "01 ~10 30 ~60 63 ~64 46 0a 6a",
    ['3'] = "01 ~10 30 ~60 62 ~65 25,35 ~65 67 ~6a 3a ~1a 09",
    ['4'] = "5a 50 07 67",
    ['5'] = "50 10 04 34 ~64 67 ~6a 3a ~1a 09",
    ['6'] = "50 40 ~00 05 07 ~0a 3a ~6a 67 ~64 34 ~14 06",
    ['7'] = "00 60 2a",
    ['8'] = "35 ~04 02 ~00 30 ~60 62 ~64 35 ~06 08 ~0a 3a ~6a 68 ~66 35",
    ['9'] = "1a 2a ~6a 65 63 ~60 30 ~00 03 ~06 36 ~56 64",
    [':'] = "03 04,09 0a",
    [';'] = "13 14,19 1a 0c",
    ['<'] = "63 06 69",
    ['='] = "04 64,08 68",
    ['>'] = "03 66 09",
    ['?'] = "01 ~10 20 ~50 52 ~54 25 27,2a",
    ['@'] = "64 68 ~98 95 ~91 51 ~01 06 ~0b 6b,64 44 ~34 36 ~38 48 68",
    ['A'] = "0a 40 8a,27 67",
    ['B'] = "35 ~65 62 ~60 30 00 0a 4a ~7a 77 ~75 35 05",
    ['C'] = "71 ~60 40 ~00 04 06 ~0a 4a ~6a 79",
    ['D'] = "00 0a 3a ~7a 76 74 ~70 30 00",
    ['E'] = "60 00 0a 6a,05 55",
    ['F'] = "60 00 0a,05 55",
    ['G'] = "71 ~60 40 ~00 04 06 ~0a 4a ~6a 79 75 45",
    ['H'] = "00 0a,70 7a,05 75",
    ['I'] = "00 20,10 1a,0a 2a",
    ['J'] = "40 47 ~4a 2a 0a",
    ['K'] = "00 0a,60 06,24 6a",
    ['L'] = "00 0a 6a",
    ['M'] = "0a 00 47 80 8a",
    ['N'] = "0a 00 7a 70",
    ['O'] = "40 ~80 84 86 ~8a 4a ~0a 06 04 ~00 40",
    ['P'] = "0a 00 30 ~60 63 ~66 36 06",
    ['Q'] = "40 ~80 84 86 ~8a 4a ~0a 06 04 ~00 40,58 8c",
    ['R'] = "0a 00 30 ~60 63 ~66 36 06,36 6a",
    ['S'] = "61 ~50 30 ~00 02 ~04 35 ~66 68 ~6a 3a ~1a 09",
    ['T'] = "00 80,40 4a",
    ['U'] = "00 07 ~0a 3a 4a ~7a 77 70",
    ['V'] = "00 4a 80",
    ['W'] = "00 2a 52 8a a0",
    ['X'] = "00 7a,70 0a",
    ['Y'] = "00 45 80,45 4a",
    ['Z'] = "00 70 0a 7a",
    ['['] = "20 00 0c 2c",
    ['\\'] = "00 4b",
    [']'] = "00 20 2c 0c",
    ['^'] = "04 30 64",
    ['_'] = "0c 6c",
    ['`'] = "00 22",
    ['a'] = "13 33 ~53 55 5a,56 26 ~06 08 ~0a 2a ~4a 58",
    ['b'] = "00 0a,05 ~13 33 ~63 66 67 ~6a 3a ~1a 08",
    ['c'] = "53 33 ~03 06 07 ~0a 3a 5a",
    ['d'] = "60 6a,65 ~53 33 ~03 06 07 ~0a 3a ~5a 68",
    ['e'] = "06 66 ~63 33 ~03 06 07 ~0a 3a 5a",
    ['f'] = "40 30 ~10 12 1a,03 43",
    ['g'] = "63 6a ~6d 3d 1d,65 ~53 33 ~03 06 07 ~0a 3a ~5a 68",
    ['h'] = "00 0a,05 ~13 33 ~53 55 5a",
    ['i'] = "00,03 0a",
    ['j'] = "20,23 2b ~2d 0d",
    ['k'] = "00 0a,53 07,26 5a",
    ['l'] = "00 08 ~0a 1a",
    ['m'] = "03 0a,05 ~13 23 ~43 45 4a,45 ~53 63 ~83 85 8a",
    ['n'] = "03 0a,05 ~13 33 ~53 55 5a",
    ['o'] = "33 ~63 66 67 ~6a 3a ~0a 07 06 ~03 33",
    ['p'] = "03 0d,05 ~13 33 ~63 66 67 ~6a 3a ~1a 08",
    ['q'] = "63 6d,65 ~53 33 ~03 06 07 ~0a 3a ~5a 68",
    ['r'] = "03 0a,06 ~13 43",
    ['s'] = "53 23 ~03 05 ~06 26 ~57 58 ~5a 3a 0a",
    ['t'] = "11 18 ~1a 3a 4a,03 43",
    ['u'] = "53 5a,03 08 ~0a 2a ~4a 58",
    ['v'] = "03 3a 63",
    ['w'] = "03 2a 44 6a 83",
    ['x'] = "03 6a,63 0a",
    ['y'] = "03 3a,63 3a ~2d 0d",
    ['z'] = "03 53 0a 5a",
    ['{'] = "40 ~20 22 24 ~26 06 ~26 28 2a ~2c 4c",
    ['|'] = "00 0d",
    ['}'] = "00 ~20 22 24 ~26 46 ~26 28 2a ~2c 0c",
    ['~'] = "07 ~14 36 ~58 65",
};

/* Moves past one character. */
static const char *next_glyph(const char **text)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)*text, -1, &code);
    *text += length > 0 ? length : 1;

    utf8proc_int32_t parts[4] = {0};
    if (length > 0)
        utf8proc_decompose_char(code, parts, COUNT_OF(parts), UTF8PROC_DECOMPOSE, NULL);
    if (parts[0] > 0 && parts[0] < ' ')
        return GLYPHS[' '];
    return parts[0] >= ' ' && parts[0] <= '~' ? GLYPHS[parts[0]] : UNKNOWN_GLYPH;
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

/* Moves past a point, and what follows it. */
static Point next_point(const char **glyph, Point origin)
{
    const char *digits = *glyph + (**glyph == '~');
    *glyph = digits + (digits[2] ? 3 : 2);
    return (Point){origin.x + digit_value(digits[0]), origin.y + digit_value(digits[1])};
}

static int advance_of(const char *glyph)
{
    double width = *glyph ? 0 : SPACE_WIDTH;
    while (*glyph)
        width = fmax(width, next_point(&glyph, (Point){0}).x);
    return (int)width + LETTER_GAP;
}

static Point between(Point from, Point to, double share)
{
    return (Point){from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

static void draw_glyph(Canvas *canvas, Point origin, const char *glyph, Pen pen)
{
    Point points[MOST_POINTS];
    size_t count = 0;
    while (*glyph) {
        if (*glyph == '~' && count > 0) {
            Point from = points[count - 1];
            Point pull = next_point(&glyph, origin);
            Point to = next_point(&glyph, origin);
            for (int piece = 1; piece <= CURVE_PIECES; piece++) {
                double share = (double)piece / CURVE_PIECES;
                points[count++] =
                    between(between(from, pull, share), between(pull, to, share), share);
            }
        } else {
            points[count++] = next_point(&glyph, origin);
        }

        if (!*glyph || glyph[-1] == ',') {
            draw_path(canvas, points, count, count > 1 ? pen : (Pen){pen.colour, pen.width + 0.4});
            count = 0;
        }
    }
}

int text_width(const char *text)
{
    int width = 0;
    while (*text)
        width += advance_of(next_glyph(&text));
    return width;
}

static int draw_start(Canvas *canvas, int left, int top, int room, const char *text, Pen pen)
{
    int width = 0;
    while (*text) {
        const char *glyph = next_glyph(&text);
        if (width + advance_of(glyph) > room)
            break;
        draw_glyph(canvas, (Point){left + width, top}, glyph, pen);
        width += advance_of(glyph);
    }
    return width;
}

int draw_text(Canvas *canvas, int left, int top, int room, const char *text, Pen pen)
{
    if (text_width(text) <= room)
        return draw_start(canvas, left, top, room, text, pen);

    int width = draw_start(canvas, left, top, room - text_width(DOTS), text, pen);
    return width + draw_start(canvas, left + width, top, room - width, DOTS, pen);
}
