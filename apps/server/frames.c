#include "server/frames.h"

#include "base/sizes.h"
#include "image/decode.h"
#include "image/picture.h"
#include "server/limits.h"

static bool admit_picture(Request *request, const char *key, size_t width, size_t height)
{
    if (smaller(width, height) == 0 || larger(width, height) > MAX_SERVED_SIDE)
        return fail(&request->error, SINEW_BAD_INPUT,
                    "%.200s is %zu x %zu, but a side must be from 1 to %d", key, width, height,
                    MAX_SERVED_SIDE);
    if (width * height > MAX_REQUEST_PIXELS - request->pixels)
        return fail(&request->error, SINEW_BAD_INPUT,
                    "with %.200s, the request has more than its limit of %d pixels", key,
                    MAX_REQUEST_PIXELS);

    request->pixels += width * height;
    return !failed(&request->error);
}

sinew_frame frame_of_pixels(Request *request, const char *key, const uint8_t *pixels, size_t width,
                            size_t height)
{
    if (!admit_picture(request, key, width, height))
        return (sinew_frame){.camera = key};
    return (sinew_frame){key, pixels, width, height, 0, SINEW_PIXELS_RGB};
}

sinew_frame frame_of_planes(Request *request, const char *key, const uint8_t *planes, size_t width,
                            size_t height)
{
    sinew_frame frame = frame_of_pixels(request, key, planes, width, height);
    size_t count = frame.width * frame.height;
    uint8_t *pixels = frame.pixels ? request_allocate(request, count, COLOURS) : NULL;
    for (size_t i = 0; pixels && i < count; i++)
        for (size_t colour = 0; colour < COLOURS; colour++)
            pixels[i * COLOURS + colour] = planes[colour * count + i];
    frame.pixels = pixels;
    return frame;
}

typedef struct {
    Request *request;
    const char *key;
} Decoding;

static bool admit_decoding(void *context, size_t width, size_t height)
{
    const Decoding *decoding = context;
    Request *request = decoding->request;
    if (!admit_picture(request, decoding->key, width, height))
        return false;

    atomic_size_t *shared = &request->client->server->decoded_pixels;
    size_t pixels = width * height;
    if (atomic_fetch_add(shared, pixels) + pixels <= MAX_DECODED_PIXELS) {
        request->decoded_pixels += pixels;
        return true;
    }

    atomic_fetch_sub(shared, pixels);
    return fail(&request->error, SINEW_OUT_OF_MEMORY,
                "the server is busy: with %.200s, it would hold more than %d decoded pixels",
                decoding->key, MAX_DECODED_PIXELS);
}

sinew_frame frame_of_file(Request *request, const char *key, const uint8_t *bytes, size_t size,
                          bool is_photo)
{
    Image image;
    DecodeLimit limit = {is_photo, admit_decoding, &(Decoding){request, key}};
    if (failed(&request->error) ||
        !decode_within(&image, bytes, size, key, limit, &request->error) ||
        !region_adopt(&request->region, image.pixels, &request->error))
        return (sinew_frame){.camera = key};
    return (sinew_frame){key, image.pixels, image.width, image.height, 0, SINEW_PIXELS_RGB};
}
