#include "cli/plot/canvas.h"

#include <errno.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "image/picture.h"

bool canvas_create(Canvas *canvas, int width, int height, Region *region, Error *error)
{
    size_t count = (size_t)width * (size_t)height;
    *canvas = (Canvas){region_allocate(region, count, COLOURS, error), width, height};
    if (canvas->pixels)
        fill_box(canvas, (Box){0, 0, width, height}, PAPER);
    return canvas->pixels;
}

static void blend(Canvas *canvas, int x, int y, Colour colour, double share)
{
    if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height)
        return;

    uint8_t *pixel = canvas->pixels + ((size_t)y * (size_t)canvas->width + (size_t)x) * COLOURS;
    for (int i = 0; i < COLOURS; i++) {
        uint8_t level = (uint8_t)(colour >> 8 * (COLOURS - 1 - i));
        pixel[i] = (uint8_t)(pixel[i] + share * (level - pixel[i]) + 0.5);
    }
}

void fill_box(Canvas *canvas, Box box, Colour colour)
{
    for (int y = box.top; y < box.top + box.height; y++)
        for (int x = box.left; x < box.left + box.width; x++)
            blend(canvas, x, y, colour, 1);
}

void outline_box(Canvas *canvas, Box box, Colour colour)
{
    fill_box(canvas, (Box){box.left - 1, box.top - 1, box.width + 2, 1}, colour);
    fill_box(canvas, (Box){box.left - 1, box.top + box.height, box.width + 2, 1}, colour);
    fill_box(canvas, (Box){box.left - 1, box.top, 1, box.height}, colour);
    fill_box(canvas, (Box){box.left + box.width, box.top, 1, box.height}, colour);
}

void paste_pixels(Canvas *canvas, Box box, const uint8_t *pixels)
{
    for (int y = box.top; y < box.top + box.height; y++)
        for (int x = box.left; x < box.left + box.width; x++, pixels += COLOURS)
            blend(canvas, x, y, (Colour)(pixels[0] << 16 | pixels[1] << 8 | pixels[2]), 1);
}

static double squared_distance(Point point, Point from, Point to)
{
    Point along = {to.x - from.x, to.y - from.y};
    Point away = {point.x - from.x, point.y - from.y};
    double length = along.x * along.x + along.y * along.y;
    double share = length > 0 ? (away.x * along.x + away.y * along.y) / length : 0;
    share = share < 0 ? 0 : share > 1 ? 1 : share;
    Point rest = {away.x - share * along.x, away.y - share * along.y};
    return rest.x * rest.x + rest.y * rest.y;
}

/* Each pixel is inked once, by its distance from the whole path, so that no joint shows. */
void draw_path(Canvas *canvas, const Point *points, size_t count, Pen pen)
{
    double reach = pen.width / 2 + 0.5;
    Point least = points[0];
    Point most = points[0];
    for (size_t i = 1; i < count; i++) {
        least = (Point){fmin(least.x, points[i].x), fmin(least.y, points[i].y)};
        most = (Point){fmax(most.x, points[i].x), fmax(most.y, points[i].y)};
    }

    for (int x = (int)(least.x - reach); x <= (int)(most.x + reach); x++) {
        /* Of a curve's many pieces, only a few come near one column. */
        size_t first = count;
        size_t last = 0;
        for (size_t i = 0; i < count; i++) {
            Point before = points[i > 0 ? i - 1 : 0];
            if (fmin(before.x, points[i].x) - reach < x &&
                x < fmax(before.x, points[i].x) + reach) {
                first = first < i ? first : i;
                last = i;
            }
        }

        for (int y = (int)(least.y - reach); y <= (int)(most.y + reach); y++) {
            double nearest = reach * reach;
            for (size_t i = first; i <= last; i++)
                nearest = fmin(
                    nearest, squared_distance((Point){x, y}, points[i > 0 ? i - 1 : 0], points[i]));
            if (nearest < reach * reach)
                blend(canvas, x, y, pen.colour, fmin(reach - sqrt(nearest), 1));
        }
    }
}

/* Closes the file. Returns 0, or the errno of the first failure. */
static int write_png(const Canvas *canvas, FILE *file)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = PNG_FORMAT_RGB};
    errno = 0;
    int problem = 0;
    if (!png_image_write_to_stdio(&image, file, 0, canvas->pixels, 0, NULL))
        problem = errno ? errno : EIO;
    return fclose(file) != 0 && !problem ? errno : problem;
}

bool canvas_save(const Canvas *canvas, const char *path, Error *error)
{
    /* Renaming would replace a link, or a device, and not write to it. */
    Path target;
    struct stat status;
    if (!realpath(path, target.text))
        target = path_format("%s", path);
    else if (stat(target.text, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, SINEW_BAD_FILE, "cannot write %.800s: it is not a regular file", path);

    int folder_length = (int)(base_name(target.text) - target.text);
    Path draft = path_format("%.*s.sinew-%d.tmp", folder_length, target.text, getpid());
    FILE *file = fopen(draft.text, "wxe");
    int problem = file ? write_png(canvas, file) : errno;
    if (!problem && rename(draft.text, target.text) != 0)
        problem = errno;
    if (problem && file)
        unlink(draft.text);
    return !problem ||
           fail(error, SINEW_BAD_FILE, "cannot write %.800s: %s", path, strerror(problem));
}
