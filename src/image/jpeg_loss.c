/* Entropy coding loses nothing, so only the colour conversions, the halving and the rounding of
 * each block's spectrum are done. All of it is in libjpeg's fixed point. */
#include "image/jpeg_loss.h"

#include <math.h>

#include "base/elementary.h"
#include "base/sizes.h"

enum {
    BLOCK = 8,
    MIDDLE = 128,
    HALF = 1 << 15, /* colours have 16 bits of fraction */

    /* Doubling the chroma reads a sample past each edge, and so needs a ring of blocks. */
    CHROMA_SIDE = PIECE_SIDE / 2 + 2 * BLOCK
};

typedef int32_t Block[BLOCK][BLOCK];

/* Annex K of ITU T.81. Quality 95 takes a tenth of each. */
static const uint8_t LUMA_STEPS[BLOCK][BLOCK] = {
    {16, 11, 10, 16, 24, 40, 51, 61},     {12, 12, 14, 19, 26, 58, 60, 55},
    {14, 13, 16, 24, 40, 57, 69, 56},     {14, 17, 22, 29, 51, 87, 80, 62},
    {18, 22, 37, 56, 68, 109, 103, 77},   {24, 35, 55, 64, 81, 104, 113, 92},
    {49, 64, 78, 87, 103, 121, 120, 101}, {72, 92, 95, 98, 112, 100, 103, 99}};
static const uint8_t CHROMA_STEPS[BLOCK][BLOCK] = {
    {17, 18, 24, 47, 99, 99, 99, 99}, {18, 21, 26, 66, 99, 99, 99, 99},
    {24, 26, 56, 99, 99, 99, 99, 99}, {47, 66, 99, 99, 99, 99, 99, 99},
    {99, 99, 99, 99, 99, 99, 99, 99}, {99, 99, 99, 99, 99, 99, 99, 99},
    {99, 99, 99, 99, 99, 99, 99, 99}, {99, 99, 99, 99, 99, 99, 99, 99}};

/* The forward transform's butterflies multiplied out, with 13 bits of fraction. Even rows go on
 * as their mirror image, and odd rows as its negative. */
static const int32_t WAVES[BLOCK][BLOCK / 2] = {
    {8192, 8192, 8192, 8192},     {11363, 9633, 6437, 2260},  {10703, 4433, -4433, -10703},
    {9633, -2259, -11362, -6436}, {8192, -8192, -8192, 8192}, {6437, -11362, 2261, 9633},
    {4433, -10704, 10704, -4433}, {2260, -6436, 9633, -11363}};

typedef struct {
    Block steps; /* of the forward transform's results */
    Block gains; /* from a count of steps to what the inverse takes */
} Quantiser;

static Quantiser make_quantiser(const uint8_t steps[BLOCK][BLOCK])
{
    double scales[BLOCK] = {1};
    for (size_t i = 1; i < BLOCK; i++)
        scales[i] = sqrt(2) * sine_cosine((double)i * PI / (2 * BLOCK)).cosine;

    Quantiser quantiser;
    for (size_t y = 0; y < BLOCK; y++) {
        for (size_t x = 0; x < BLOCK; x++) {
            int32_t step = (steps[y][x] + 5) / 10;
            int32_t scale = (int32_t)rint(scales[y] * scales[x] * (1 << 14));
            quantiser.steps[y][x] = BLOCK * step;
            quantiser.gains[y][x] = (step * scale + (1 << 11)) >> 12;
        }
    }
    return quantiser;
}

/* Transforms each row into a column, so that twice does both axes. */
static void analyse(Block in, int shift, Block out)
{
    for (size_t row = 0; row < BLOCK; row++) {
        for (size_t wave = 0; wave < BLOCK; wave++) {
            int32_t sum = 1 << (shift - 1);
            int32_t sign = wave % 2 ? -1 : 1;
            for (size_t i = 0; i < BLOCK / 2; i++)
                sum += WAVES[wave][i] * (in[row][i] + sign * in[row][BLOCK - 1 - i]);
            out[wave][row] = sum >> shift;
        }
    }
}

/* libjpeg-turbo's x86 code overflows here on a checker of black and white. This does not. */
static int32_t times(int32_t value, int32_t in_256ths)
{
    return value * in_256ths >> 8;
}

/* Arai, Agui and Nakajima's inverse, from each column into a row. */
static void synthesise(Block in, Block out)
{
    for (size_t x = 0; x < BLOCK; x++) {
        int32_t level = in[0][x] + in[4][x];
        int32_t tilt = in[0][x] - in[4][x];
        int32_t outer = in[2][x] + in[6][x];
        int32_t inner = times(in[2][x] - in[6][x], 362) - outer;
        int32_t even[] = {level + outer, tilt + inner, tilt - inner, level - outer};

        int32_t ends = in[1][x] - in[7][x];
        int32_t middles = in[5][x] - in[3][x];
        int32_t shared = times(ends + middles, 473);
        int32_t odd[BLOCK / 2] = {in[1][x] + in[7][x] + in[5][x] + in[3][x]};
        odd[1] = times(middles, -669) + shared - odd[0];
        odd[2] = times(in[1][x] + in[7][x] - in[5][x] - in[3][x], 362) - odd[1];
        odd[3] = shared - times(ends, 277) - odd[2];

        for (size_t i = 0; i < BLOCK / 2; i++) {
            out[x][i] = even[i] + odd[i];
            out[x][BLOCK - 1 - i] = even[i] - odd[i];
        }
    }
}

static uint8_t clamped(int32_t value)
{
    return (uint8_t)(value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : value);
}

/* In place, on samples that are centred on 0. */
static void lose(const Quantiser *quantiser, Block block)
{
    Block turned;
    analyse(block, 11, turned);
    analyse(turned, 15, block);
    for (size_t y = 0; y < BLOCK; y++) {
        for (size_t x = 0; x < BLOCK; x++) {
            int32_t step = quantiser->steps[y][x];
            int32_t count = (block[y][x] + (block[y][x] < 0 ? -step : step) / 2) / step;
            block[y][x] = count * quantiser->gains[y][x];
        }
    }

    synthesise(block, turned);
    synthesise(turned, block);
    for (size_t y = 0; y < BLOCK; y++)
        for (size_t x = 0; x < BLOCK; x++)
            block[y][x] = clamped((block[y][x] >> 5) + MIDDLE) - MIDDLE;
}

typedef struct {
    int32_t red, green, blue;
} Colour;

static inline int32_t nearest_byte(const Picture *picture, size_t offset, size_t colour)
{
    offset += picture->colour_offsets[colour];
    if (picture->bytes)
        return picture->bytes[offset];
    return (int32_t)rintf(fminf(fmaxf(picture_float(picture, offset, colour), 0), 1) * UINT8_MAX);
}

/* The last line and the last column go on for ever. */
static inline Colour colour_at(const Picture *p, size_t x, size_t y)
{
    size_t at = smaller(y, p->height - 1) * p->line_step + smaller(x, p->width - 1) * p->pixel_step;
    return (Colour){nearest_byte(p, at, 0), nearest_byte(p, at, 1), nearest_byte(p, at, 2)};
}

static void put_colour(Piece *piece, size_t x, size_t y, Colour colour)
{
    uint8_t *pixel = &piece->lines[y - piece->top][(x - piece->left) * COLOURS];
    pixel[0] = clamped(colour.red);
    pixel[1] = clamped(colour.green);
    pixel[2] = clamped(colour.blue);
}

void read_piece(const Picture *picture, Piece *piece)
{
    for (size_t y = piece->top; y < smaller(piece->top + PIECE_SIDE, picture->height); y++)
        for (size_t x = piece->left; x < smaller(piece->left + PIECE_SIDE, picture->width); x++)
            put_colour(piece, x, y, colour_at(picture, x, y));
}

/* Places count samples of the whole halved picture. */
typedef struct {
    size_t width, height;
    size_t left, top;
    int8_t planes[2][CHROMA_SIDE][CHROMA_SIDE]; /* blueness and redness */
} Chroma;

static void fill_chroma_block(const Picture *picture, const Quantiser *quantiser, size_t left,
                              size_t top, Chroma *chroma)
{
    Block blocks[2];
    for (size_t y = 0; y < BLOCK; y++) {
        size_t line = 2 * smaller(top + y, chroma->height - 1);
        for (size_t x = 0; x < BLOCK; x++) {
            /* Neighbours round a half in opposite ways. */
            int32_t blueness = 1 + (int32_t)(x % 2);
            int32_t redness = blueness;
            for (size_t corner = 0; corner < 4; corner++) {
                Colour c = colour_at(picture, 2 * (left + x) + corner % 2, line + corner / 2);
                blueness += (HALF * c.blue - 11059 * c.red - 21709 * c.green + HALF - 1) >> 16;
                redness += (HALF * c.red - 27439 * c.green - 5329 * c.blue + HALF - 1) >> 16;
            }
            blocks[0][y][x] = blueness >> 2;
            blocks[1][y][x] = redness >> 2;
        }
    }

    for (size_t plane = 0; plane < 2; plane++) {
        lose(quantiser, blocks[plane]);
        for (size_t y = 0; y < BLOCK; y++)
            for (size_t x = 0; x < BLOCK; x++)
                chroma->planes[plane][top - chroma->top + y][left - chroma->left + x] =
                    (int8_t)blocks[plane][y][x];
    }
}

static void fill_chroma(const Picture *picture, const Piece *piece, Chroma *chroma)
{
    chroma->width = divide_up(picture->width, 2);
    chroma->height = divide_up(picture->height, 2);
    chroma->left = larger(piece->left / 2, BLOCK) - BLOCK;
    chroma->top = larger(piece->top / 2, BLOCK) - BLOCK;
    size_t right = smaller((piece->left + PIECE_SIDE) / 2 + 1, chroma->width);
    size_t bottom = smaller((piece->top + PIECE_SIDE) / 2 + 1, chroma->height);

    Quantiser quantiser = make_quantiser(CHROMA_STEPS);
    for (size_t top = chroma->top; top < bottom; top += BLOCK)
        for (size_t left = chroma->left; left < right; left += BLOCK)
            fill_chroma_block(picture, &quantiser, left, top, chroma);
}

/* The second nearest sample to a pixel. */
static inline size_t neighbour(size_t pixel, size_t samples)
{
    return pixel % 2 ? smaller(pixel / 2 + 1, samples - 1) : larger(pixel / 2, 1) - 1;
}

static inline int32_t chroma_at(const Chroma *chroma, size_t plane, size_t x, size_t y)
{
    const int8_t *near = chroma->planes[plane][y / 2 - chroma->top];
    const int8_t *far = chroma->planes[plane][neighbour(y, chroma->height) - chroma->top];
    size_t own = x / 2 - chroma->left;
    size_t other = neighbour(x, chroma->width) - chroma->left;

    /* libjpeg does not blend so narrow a picture. */
    if (chroma->width <= 2)
        return near[own];
    return (9 * near[own] + 3 * (far[own] + near[other]) + far[other] + (x % 2 ? 7 : 8)) >> 4;
}

static void fill_block(const Picture *picture, const Quantiser *quantiser, const Chroma *chroma,
                       size_t left, size_t top, Piece *piece)
{
    Block block;
    for (size_t y = 0; y < BLOCK; y++) {
        for (size_t x = 0; x < BLOCK; x++) {
            Colour c = colour_at(picture, left + x, top + y);
            block[y][x] = ((19595 * c.red + 38470 * c.green + 7471 * c.blue + HALF) >> 16) - MIDDLE;
        }
    }
    lose(quantiser, block);

    for (size_t y = top; y < smaller(top + BLOCK, picture->height); y++) {
        for (size_t x = left; x < smaller(left + BLOCK, picture->width); x++) {
            int32_t luma = block[y - top][x - left] + MIDDLE;
            int32_t blueness = chroma_at(chroma, 0, x, y);
            int32_t redness = chroma_at(chroma, 1, x, y);
            Colour colour = {luma + ((91881 * redness + HALF) >> 16),
                             luma + ((HALF - 22554 * blueness - 46802 * redness) >> 16),
                             luma + ((116130 * blueness + HALF) >> 16)};
            put_colour(piece, x, y, colour);
        }
    }
}

void read_piece_through_jpeg(const Picture *picture, Piece *piece)
{
    Chroma chroma = {0};
    fill_chroma(picture, piece, &chroma);

    Quantiser quantiser = make_quantiser(LUMA_STEPS);
    size_t right = smaller(piece->left + PIECE_SIDE, picture->width);
    size_t bottom = smaller(piece->top + PIECE_SIDE, picture->height);
    for (size_t top = piece->top; top < bottom; top += BLOCK)
        for (size_t left = piece->left; left < right; left += BLOCK)
            fill_block(picture, &quantiser, &chroma, left, top, piece);
}
