/* Text, in a font of pen strokes. It has ASCII: accents are dropped, and the rest are boxes. */
#ifndef SINEW_CLI_PLOT_LETTERING_H
#define SINEW_CLI_PLOT_LETTERING_H

#include "cli/plot/canvas.h"

enum {
    CAPITAL_HEIGHT = 10,
    LINE_HEIGHT = 20
};

#define PLAIN_TEXT ((Pen){INK, 1.15})
#define FAINT_TEXT ((Pen){FAINT_INK, 1.1})
#define BOLD_TEXT ((Pen){INK, 1.6})

int text_width(const char *text);

/* `top` is that of a capital. What is wider than `room` ends in dots. Returns the width drawn. */
int draw_text(Canvas *canvas, int left, int top, int room, const char *text, Pen pen);

#endif
