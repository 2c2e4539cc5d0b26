/* A picture to draw on. Whatever falls outside it is left out. */
#ifndef SINEW_CLI_PLOT_CANVAS_H
#define SINEW_CLI_PLOT_CANVAS_H

#include "base/memory.h"

typedef uint32_t Colour; /* 0xRRGGBB */

enum {
    PAPER = 0xFFFFFF,
    INK = 0x1F2933,
    FAINT_INK = 0x616E7C,
    RULE = 0xC5CCD3,
    SHADE = 0xF1F3F5,
    ALARM = 0xD1342F
};

typedef struct {
    uint8_t *pixels; /* packed RGB rows */
    int width, height;
} Canvas;

/* Whole numbers are the centres of pixels. */
typedef struct {
    double x, y;
} Point;

typedef struct {
    int left, top, width, height;
} Box;

typedef struct {
    Colour colour;
    double width;
} Pen;

bool canvas_create(Canvas *canvas, int width, int height, Region *region, Error *error);

void fill_box(Canvas *canvas, Box box, Colour colour);
void outline_box(Canvas *canvas, Box box, Colour colour);

/* `pixels` are packed RGB rows of the box's size. */
void paste_pixels(Canvas *canvas, Box box, const uint8_t *pixels);

/* Smooth, with round ends, so a single point makes a dot. */
void draw_path(Canvas *canvas, const Point *points, size_t count, Pen pen);

/* As a PNG. After a failure, whatever was at the path is still there, and nothing else is. */
bool canvas_save(const Canvas *canvas, const char *path, Error *error);

#endif
