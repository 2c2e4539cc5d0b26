/* A camera's picture on its way into a network. */
#ifndef SINEW_IMAGE_PICTURE_H
#define SINEW_IMAGE_PICTURE_H

#include "base/pool.h"

enum {
    COLOURS = 3,
    BYTE_LEVELS = 256
};

/* What each byte of each colour stands for, once scaled and normalised. */
typedef struct {
    float of[COLOURS][BYTE_LEVELS];
} Levels;

/* The same for floats: v stands for (v - origin) / divisor - shift. */
typedef struct {
    float origin[COLOURS], divisor[COLOURS], shift;
} FloatLevels;

/* Either `bytes` with their levels, or `floats`. Steps and offsets count their elements. */
typedef struct {
    size_t width, height;
    const uint8_t *bytes;
    const Levels *levels;
    const float *floats;
    size_t line_step, pixel_step;
    size_t colour_offsets[COLOURS];
    const FloatLevels *float_levels; /* NULL if they stand for themselves */
} Picture;

/* `index` includes the colour's offset. */
static inline float picture_float(const Picture *picture, size_t index, size_t colour)
{
    const FloatLevels *levels = picture->float_levels;
    float value = picture->floats[index];
    return levels ? (value - levels->origin[colour]) / levels->divisor[colour] - levels->shift
                  : value;
}

/* The picture is resized to fill part of a canvas. Each value v is then v gain + shift. */
typedef struct {
    size_t canvas_width, canvas_height;
    size_t left, top, width, height;
    float gain, shift;
    float margin; /* the rest of the canvas */
    bool clamps;  /* the picture, from the margin's value to 1 */
} Layout;

Layout layout_unchanged(const Picture *picture);

/* As large as fits, against the bottom right corner. Like LeRobot's, its sides are rounded down,
 * which can leave one at 0. */
Layout layout_padded(const Picture *picture, size_t canvas_width, size_t canvas_height);

/* Writes the canvas as rows of RGB pixels. The resize is PyTorch's bilinear one: half-pixel
 * centres, and no antialiasing. */
void picture_draw(Pool *pool, const Picture *picture, const Layout *layout, float *canvas);

static inline bool has_side(const Picture *picture, size_t side)
{
    return picture->width == side && picture->height == side;
}

#endif
