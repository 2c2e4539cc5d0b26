#include "image/decode.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "image/decode_formats.h"
#include "image/decode_metadata.h"

enum {
    MAX_MEGAPIXELS = 100,
    MEGA = 1000 * 1000,
    MAX_SIDE = 65535 /* only PNG allows more, and its decoder keeps rows of eight bytes a pixel */
};

typedef struct {
    const char *name;
    const char *signature; /* a ? stands for any byte, and a _ for a zero */
    bool (*orient)(EncodedImage *file);
    bool (*decode)(Image *image, const EncodedImage *file);
} ImageFormat;

static const ImageFormat formats[] = {
    {"JPEG", "\xff\xd8\xff", orient_jpeg, decode_jpeg},
    {"PNG", "\x89PNG\r\n\x1a\n", orient_png, decode_png},
    {"WebP", "RIFF????WEBP", orient_webp, decode_webp},
};

static const struct {
    const char *name, *signature;
} foreign_formats[] = {
    {"HEIC", "????ftyphei"},
    {"HEIC", "????ftyphev"},
    {"HEIF", "????ftypmif1"},
    {"HEIF", "????ftypmsf1"},
    {"AVIF", "????ftypavi"},
    {"GIF", "GIF8?a"},
    {"BMP", "BM??????????????__"},
    {"TIFF", "II*_"},
    {"TIFF", "MM_*"},
    {"TIFF", "II+_"},
    {"TIFF", "MM_+"},
    {"JPEG XL", "\xff\n"},
    {"JPEG XL", "___\fJXL "},
    {"PDF", "%PDF-"},
};

/* MP4 and QuickTime, whose start some of those share; Matroska and WebM; AVI. */
static const char *const video_signatures[] = {"????ftyp", "\x1a\x45\xdf\xa3", "RIFF????AVI "};

bool decode_reserve(Image *image, size_t width, size_t height, size_t pixel_bytes,
                    const EncodedImage *file)
{
    if (size_product(width, height) > (size_t)MAX_MEGAPIXELS * MEGA)
        return fail(file->error, SINEW_UNSUPPORTED,
                    "%s is %zux%zu, which is over the limit of %d megapixels; scale it down",
                    file->name, width, height, MAX_MEGAPIXELS);

    if (larger(width, height) > MAX_SIDE)
        return fail(file->error, SINEW_UNSUPPORTED,
                    "%s is %zux%zu, which is over the limit of %d pixels on a side", file->name,
                    width, height, MAX_SIDE);

    const DecodeLimit *limit = file->limit;
    if (limit && !limit->admit(limit->context, width, height))
        return false;

    *image = (Image){allocate(width * height, pixel_bytes, file->error), width, height};
    return image->pixels != NULL;
}

bool decode_damaged(const EncodedImage *file, const char *cause)
{
    return fail(file->error, SINEW_BAD_FILE, "%s is a truncated or corrupt %s: %s", file->name,
                file->format, cause);
}

bool decode_out_of_memory(const EncodedImage *file)
{
    return fail(file->error, SINEW_OUT_OF_MEMORY, "out of memory while decoding %s", file->name);
}

static bool has_signature(const EncodedImage *file, const char *signature)
{
    for (size_t i = 0; signature[i]; i++) {
        uint8_t wanted = signature[i] == '_' ? 0 : (uint8_t)signature[i];
        if (i == file->size || (wanted != '?' && file->bytes[i] != wanted))
            return false;
    }
    return true;
}

static bool refuse_format(const EncodedImage *file)
{
    Listing known = {""};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        listing_add(&known, "%s", formats[i].name);

    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++)
        if (has_signature(file, foreign_formats[i].signature))
            return fail(file->error, SINEW_UNSUPPORTED,
                        "%s is in the %s format; convert it to one that sinew reads (%s)",
                        file->name, foreign_formats[i].name, known.text);

    for (size_t i = 0; i < COUNT_OF(video_signatures); i++)
        if (has_signature(file, video_signatures[i]))
            return fail(file->error, SINEW_UNSUPPORTED,
                        "%s is a video, but sinew sees only still pictures (%s)", file->name,
                        known.text);

    return fail(file->error, SINEW_UNSUPPORTED,
                "%s is not in an image format that sinew reads (%s)", file->name, known.text);
}

static bool decode(Image *image, EncodedImage file, bool is_photo)
{
    *image = (Image){0};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!has_signature(&file, formats[i].signature))
            continue;

        file.format = formats[i].name;
        file.shows_alpha = is_photo;
        if (is_photo && !formats[i].orient(&file))
            return false;

        bool decoded = formats[i].decode(image, &file);
        if (!decoded)
            image_free(image);
        return decoded;
    }
    return refuse_format(&file);
}

static bool read_file(Image *image, const char *path, bool is_photo, Error *error)
{
    *image = (Image){0};

    MappedFile file;
    if (!file_map(&file, path, error))
        return false;

    bool decoded =
        decode(image, (EncodedImage){file.bytes, file.size, path, .error = error}, is_photo);
    file_unmap(&file);
    return decoded;
}

bool image_read(Image *image, const char *path, Error *error)
{
    return read_file(image, path, false, error);
}

bool photo_read(Image *image, const char *path, Error *error)
{
    return read_file(image, path, true, error);
}

bool image_decode(Image *image, const uint8_t *bytes, size_t size, const char *name, Error *error)
{
    return decode(image, (EncodedImage){bytes, size, name, .error = error}, false);
}

bool photo_decode(Image *image, const uint8_t *bytes, size_t size, const char *name, Error *error)
{
    return decode(image, (EncodedImage){bytes, size, name, .error = error}, true);
}

bool decode_within(Image *image, const uint8_t *bytes, size_t size, const char *name,
                   DecodeLimit limit, Error *error)
{
    EncodedImage file = {bytes, size, name, .error = error, .limit = &limit};
    return decode(image, file, limit.is_photo);
}

void image_free(Image *image)
{
    free(image->pixels);
    *image = (Image){0};
}
