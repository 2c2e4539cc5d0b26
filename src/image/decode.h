/* JPEG, PNG and WebP to RGB, with Pillow's pixels. No colour profile is applied.
 * One exception: 16-bit grey keeps its high byte, where Pillow clips it to 255. */
#ifndef SINEW_IMAGE_DECODE_H
#define SINEW_IMAGE_DECODE_H

#include "base/error.h"

typedef struct {
    uint8_t *pixels; /* packed RGB rows */
    size_t width, height;
} Image;

/* A camera's frame, as `Image.open(file).convert("RGB")`: alpha and orientation are ignored.
 * The format comes from the bytes, not the name. A damaged file, an animated WebP, more than
 * 100 megapixels or a side over 65,535 is refused, and the image is then left empty. */
bool image_read(Image *image, const char *path, Error *error);

/* The same from memory. `name` stands for the bytes in messages. */
bool image_decode(Image *image, const uint8_t *bytes, size_t size, const char *name, Error *error);

/* The same two for a picture as a person sees it: turned upright by its EXIF or XMP orientation,
 * and on white where it is transparent. An orientation that cannot be read is ignored. */
bool photo_read(Image *image, const char *path, Error *error);
bool photo_decode(Image *image, const uint8_t *bytes, size_t size, const char *name, Error *error);

typedef struct {
    bool is_photo;

    /* It sees the size before any pixel is decoded, and sets the error to refuse it. */
    bool (*admit)(void *context, size_t width, size_t height);
    void *context;
} DecodeLimit;

/* Either of those from memory, if the limit admits its size. */
bool decode_within(Image *image, const uint8_t *bytes, size_t size, const char *name,
                   DecodeLimit limit, Error *error);

/* Leaves the image empty. An empty image is allowed. */
void image_free(Image *image);

#endif
