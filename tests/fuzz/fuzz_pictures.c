/* JPEG, PNG and WebP with their EXIF and XMP, as a camera's frame and as a photo. */
#include <string.h>
#include <zlib.h>

#include "fuzz/support/fuzz.h"

#include "image/decode_metadata.h"

enum {
    MOST_PIXELS = 1 << 14,
    PNG_SIGNATURE_BYTES = 8,
    FIELD_BYTES = 4 /* a chunk's length, its name, or its checksum */
};

static void write_seeds(void)
{
    seed_files("image/{.,photos,refused}/*.{jpg,png,webp,exif,tif,heic}");
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 4096,
    .short_runs = 15000,
    .words = (const char *const[]){"\xff\xe1", "Exif", "II*", "\1\x12", "\x12\1", "eXIf", "tEXt",
                                   "zTXt", "iTXt", "tRNS", "VP8X", "EXIF", "XMP ",
                                   "tiff:Orientation=\"6", "tiff:Orientation>8", NULL},
    .write_seeds = write_seeds};

/* libpng would stop at the first checksum that a change has spoilt. */
static void mend_checksums(uint8_t *png, size_t size)
{
    for (size_t start = PNG_SIGNATURE_BYTES; start < size;) {
        size_t covered = FIELD_BYTES + (size_t)slice_number((Slice){png, size}, start, 4, true);
        size_t end = start + FIELD_BYTES + covered;
        if (end + FIELD_BYTES > size)
            return;

        uint32_t sum = __builtin_bswap32((uint32_t)crc32_z(0, png + end - covered, covered));
        memcpy(png + end, &sum, sizeof sum);
        start = end + FIELD_BYTES;
    }
}

static bool admit_small(void *error, size_t width, size_t height)
{
    return width * height <= MOST_PIXELS || fail(error, SINEW_BAD_INPUT, "it is too large");
}

/* Returns the count of its pixels, or 0 if it is refused. */
static size_t decode(const uint8_t *bytes, size_t size, bool is_photo)
{
    Error error = {0};
    Image image;
    DecodeLimit limit = {.is_photo = is_photo, .admit = admit_small, .context = &error};
    bool decoded = decode_within(&image, bytes, size, "the input", limit, &error);
    size_t count = image.width * image.height;
    require(check_outcome(decoded, &error) == (count > 0), "the size disagrees with the result");
    if (decoded)
        image.pixels[count * RGB_BYTES - 1] = 0;
    image_free(&image);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    orientation_of((Slice){data, size}, (Slice){data, size});

    uint8_t *bytes = malloc(larger(size, 1));
    require(bytes, "out of memory");
    memcpy(bytes, data, size);
    if (slice_starts((Slice){bytes, size}, "\x89PNG", 4))
        mend_checksums(bytes, size);

    require(decode(bytes, size, false) == decode(bytes, size, true),
            "its metadata changes whether it is read, or how many pixels it has");
    free(bytes);
    return 0;
}
