/* From the pixels that a file stores to those that a person sees. */
#include <stdlib.h>
#include <string.h>

#include "image/decode_formats.h"

enum {
    BLOCK_SIDE = 32 /* small enough that a transposed block stays in the cache */
};

/* In place. Rounding to nearest gives the bytes of Pillow's alpha_composite. */
static void put_on_white(Image *image)
{
    size_t count = image->width * image->height;
    uint8_t *pixels = image->pixels;
    for (size_t i = 0; i < count; i++) {
        unsigned alpha = pixels[i * RGBA_BYTES + RGB_BYTES];
        for (size_t c = 0; c < RGB_BYTES; c++) {
            unsigned ink = (UINT8_MAX - pixels[i * RGBA_BYTES + c]) * alpha;
            pixels[i * RGB_BYTES + c] = (uint8_t)(UINT8_MAX - (ink + UINT8_MAX / 2) / UINT8_MAX);
        }
    }

    uint8_t *shrunk = realloc(pixels, larger(count * RGB_BYTES, 1));
    if (shrunk)
        image->pixels = shrunk;
}

bool upright_reserve(Image *image, size_t width, size_t height, const EncodedImage *file)
{
    bool transposes = file->orientation.transposes;
    return decode_reserve(image, transposes ? height : width, transposes ? width : height,
                          RGB_BYTES, file);
}

void upright_place(Image *image, Orientation orientation, const uint8_t *pixels, Span lines)
{
    uint8_t *origin = image->pixels;
    ptrdiff_t across = RGB_BYTES;
    ptrdiff_t down = (ptrdiff_t)image->width * RGB_BYTES;
    if (orientation.flips_across) {
        origin += (ptrdiff_t)(image->width - 1) * across;
        across = -across;
    }
    if (orientation.flips_down) {
        origin += (ptrdiff_t)(image->height - 1) * down;
        down = -down;
    }

    size_t width = orientation.transposes ? image->height : image->width;
    ptrdiff_t pixel_step = orientation.transposes ? down : across;
    ptrdiff_t line_step = orientation.transposes ? across : down;
    origin += (ptrdiff_t)lines.first * line_step;

    for (size_t top = 0; top < lines.count; top += BLOCK_SIDE) {
        size_t bottom = smaller(top + BLOCK_SIDE, lines.count);
        for (size_t x = 0; x < width; x++)
            for (size_t y = top; y < bottom; y++)
                memcpy(origin + (ptrdiff_t)x * pixel_step + (ptrdiff_t)y * line_step,
                       pixels + (y * width + x) * RGB_BYTES, RGB_BYTES);
    }
}

bool decode_finish(Image *image, size_t pixel_bytes, const EncodedImage *file)
{
    if (pixel_bytes == RGBA_BYTES)
        put_on_white(image);
    if (is_upright(file->orientation))
        return true;

    /* The caller has already admitted this picture. */
    EncodedImage admitted = *file;
    admitted.limit = NULL;
    Image upright;
    if (!upright_reserve(&upright, image->width, image->height, &admitted))
        return false;

    upright_place(&upright, file->orientation, image->pixels, (Span){0, image->height});
    image_free(image);
    *image = upright;
    return true;
}
