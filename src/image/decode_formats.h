/* What the decoders of the formats share. Each may leave pixels behind when it fails. */
#ifndef SINEW_IMAGE_DECODE_FORMATS_H
#define SINEW_IMAGE_DECODE_FORMATS_H

#include "base/sizes.h"
#include "image/decode.h"

enum {
    RGB_BYTES = 3,
    RGBA_BYTES = 4,
    PNG_HEADER_BYTES = 33 /* the signature and IHDR */
};

/* How stored pixels become upright: transposed first, and then flipped. */
typedef struct {
    bool transposes, flips_across, flips_down;
} Orientation;

typedef struct {
    const uint8_t *bytes;
    size_t size;
    const char *name;
    const char *format;
    Error *error;
    const DecodeLimit *limit; /* the caller's own, or NULL */
    bool shows_alpha;         /* on white; otherwise it is dropped */
    Orientation orientation;
} EncodedImage;

bool decode_jpeg(Image *image, const EncodedImage *file);
bool decode_png(Image *image, const EncodedImage *file);
bool decode_webp(Image *image, const EncodedImage *file);

/* The text of a tEXt, zTXt or iTXt chunk, to release with free(). NULL if the chunk is damaged,
 * which is no error, or if memory runs out, which is. */
char *decode_png_text(const EncodedImage *file, Span chunk);

/* Refuses a size over the limit before it allocates. */
bool decode_reserve(Image *image, size_t width, size_t height, size_t pixel_bytes,
                    const EncodedImage *file);

static inline bool is_upright(Orientation orientation)
{
    return !orientation.transposes && !orientation.flips_across && !orientation.flips_down;
}

/* Takes an image that was decoded whole, as RGB or RGBA, to upright RGB. */
bool decode_finish(Image *image, size_t pixel_bytes, const EncodedImage *file);

/* Makes room for the upright form of a stored size, and puts stored RGB lines in their places. */
bool upright_reserve(Image *image, size_t width, size_t height, const EncodedImage *file);
void upright_place(Image *image, Orientation orientation, const uint8_t *pixels, Span lines);

/* These latch an error and return false. */
bool decode_damaged(const EncodedImage *file, const char *cause);
bool decode_out_of_memory(const EncodedImage *file);

#endif
