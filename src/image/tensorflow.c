/* A float's last bit can decide a byte, so sums keep TensorFlow's order: down, and then across.
 * The resize walks one strip of the source at a time, so its memory does not depend on that. */
#include "image/tensorflow.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "base/sizes.h"
#include "image/jpeg_loss.h"

enum {
    LOBES = 3,
    MOST_SPARE_TAPS = 2 * LOBES + 3,
    STRIP_VALUES = PIECE_SIDE * COLOURS
};

typedef struct {
    Span *windows;
    float *weights; /* `stride` for each target */
    size_t stride;
} Lobes;

static size_t picture_room(Extent extent, size_t element)
{
    return round_up(size_product(extent.width * COLOURS * element, extent.height), CACHE_LINE);
}

static size_t lobes_room(size_t source_size, size_t target_size)
{
    size_t taps = source_size * 2 * LOBES + MOST_SPARE_TAPS * target_size;
    return round_up(target_size * sizeof(Span) + taps * sizeof(float), CACHE_LINE);
}

static size_t strip_room(Extent target)
{
    return picture_room((Extent){PIECE_SIDE, target.height}, sizeof(float));
}

size_t tensorflow_room(Extent target)
{
    size_t results = 2 * (picture_room(target, sizeof(float)) + picture_room(target, 1));
    return results + strip_room(target) + sizeof(Piece) +
           lobes_room(MAX_RESIZED_SIDE, target.width) + lobes_room(MAX_RESIZED_SIDE, target.height);
}

/* NULL after an error. */
static void *take(Easel *easel, size_t size)
{
    if (size > easel->size)
        error_set(easel->error, SINEW_BAD_INPUT, "the session has no room to resize this frame");
    if (failed(easel->error))
        return NULL;

    easel->memory += size;
    easel->size -= size;
    return easel->memory - size;
}

static Picture float_picture(const float *floats, Extent extent)
{
    Picture picture = packed_picture(NULL, extent);
    picture.floats = floats;
    return picture;
}

/* TensorFlow calls glibc's sinf, which is not always the nearest float, and that changes about one
 * byte of a frame. These are its polynomials. The angle is small, and not negative. */
static float glibc_sine(float angle)
{
    static const double sine[] = {-0x1.555545995a603p-3, 0x1.1107605230bc4p-7,
                                  -0x1.994eb3774cf24p-13};
    static const double cosine[] = {-0x1.ffffffd0c621cp-2, 0x1.55553e1068f19p-5,
                                    -0x1.6c087e89a359dp-10, 0x1.99343027bf8c3p-16};
    unsigned quarters = (unsigned)(angle / (PI / 2) + 0.5);
    double rest = fma(quarters, -PI / 2, angle);
    double square = rest * rest;

    bool is_cosine = quarters % 2 == 1;
    double sum = 0;
    for (size_t i = is_cosine ? COUNT_OF(cosine) : COUNT_OF(sine); i-- > 0;)
        sum = (sum + (is_cosine ? cosine : sine)[i]) * square;
    double result = is_cosine ? 1 + sum : rest + rest * sum;
    return (float)(quarters % 4 < 2 ? result : -result);
}

static float lanczos(float x)
{
    if (x > LOBES)
        return 0;
    if (x <= 1e-3)
        return 1;

    const float pi = (float)PI;
    float wave = glibc_sine(pi * x);
    float window = glibc_sine(pi * x / LOBES);
    return LOBES * wave * window / (pi * pi * x * x);
}

static Span weigh(size_t source_size, size_t target_size, size_t target, float *weights)
{
    float ratio = 1 / ((float)target_size / (float)source_size);
    float stretch = fmaxf(ratio, 1);
    float centre = ((float)target + 0.5f) * ratio;
    size_t first = (size_t)fmaxf(ceilf(centre - LOBES * stretch - 0.5f), 0);
    size_t last = smaller((size_t)floorf(centre + LOBES * stretch - 0.5f), source_size - 1);
    Span window = {first, last + 1 - first};

    float total = 0;
    for (size_t i = 0; i < window.count; i++) {
        weights[i] = lanczos(fabsf(((float)(first + i) + 0.5f - centre) * (1 / stretch)));
        total += weights[i];
    }
    for (size_t i = 0; i < window.count; i++)
        weights[i] *= 1 / total;
    return window;
}

static Lobes weigh_axis(Easel *easel, size_t source_size, size_t target_size)
{
    Lobes axis = {.windows = take(easel, lobes_room(source_size, target_size)),
                  .stride = source_size * 2 * LOBES / target_size + MOST_SPARE_TAPS};
    if (!axis.windows)
        return axis;

    axis.weights = (float *)(axis.windows + target_size);
    for (size_t i = 0; i < target_size; i++)
        axis.windows[i] = weigh(source_size, target_size, i, axis.weights + i * axis.stride);
    return axis;
}

static size_t end_in_piece(Span window, size_t corner)
{
    return smaller(window.first + window.count, corner + PIECE_SIDE);
}

static void add_down(const Lobes *down, size_t height, const Piece *piece, float *restrict strip)
{
    for (size_t y = 0; y < height; y++, strip += STRIP_VALUES) {
        Span window = down->windows[y];
        size_t end = end_in_piece(window, piece->top);
        for (size_t line = larger(window.first, piece->top); line < end; line++) {
            float weight = down->weights[y * down->stride + line - window.first];
            const uint8_t *restrict bytes = piece->lines[line - piece->top];
            for (size_t i = 0; i < STRIP_VALUES; i++)
                strip[i] += weight * (float)bytes[i];
        }
    }
}

static void add_across(const Lobes *across, Extent target, size_t left, const float *restrict strip,
                       float *restrict result)
{
    for (size_t y = 0; y < target.height; y++, strip += STRIP_VALUES) {
        for (size_t x = 0; x < target.width; x++, result += COLOURS) {
            Span window = across->windows[x];
            size_t end = end_in_piece(window, left);
            for (size_t column = larger(window.first, left); column < end; column++) {
                float weight = across->weights[x * across->stride + column - window.first];
                for (size_t c = 0; c < COLOURS; c++)
                    result[c] += weight * strip[(column - left) * COLOURS + c];
            }
        }
    }
}

Picture tensorflow_resize(Easel *easel, const Picture *picture, Extent target, bool through_jpeg)
{
    if (smaller(picture->width, picture->height) == 0)
        error_set(easel->error, SINEW_BAD_INPUT, "cannot resize a frame that has no pixels");
    float *result = take(easel, picture_room(target, sizeof(float)));

    /* Only the result stays on the easel. */
    Easel scratch = *easel;
    Lobes across = weigh_axis(&scratch, picture->width, target.width);
    Lobes down = weigh_axis(&scratch, picture->height, target.height);
    float *strip = take(&scratch, strip_room(target));
    Piece *piece = take(&scratch, sizeof *piece);
    if (!result || !across.weights || !down.weights || !strip || !piece)
        return (Picture){0};

    memset(result, 0, picture_room(target, sizeof(float)));
    memset(piece, 0, sizeof *piece);
    for (piece->left = 0; piece->left < picture->width; piece->left += PIECE_SIDE) {
        memset(strip, 0, strip_room(target));
        for (piece->top = 0; piece->top < picture->height; piece->top += PIECE_SIDE) {
            (through_jpeg ? read_piece_through_jpeg : read_piece)(picture, piece);
            add_down(&down, target.height, piece, strip);
        }
        add_across(&across, target, piece->left, strip, result);
    }
    return float_picture(result, target);
}

/* The two source samples around a target, as element offsets. */
typedef struct {
    size_t near, far;
    float share;
} Between;

/* The corners of the box and of the target meet. */
static inline Between locate(float side, size_t source_size, size_t target_size, size_t target,
                             size_t step)
{
    float start = (1 - side) / 2;
    float last = (float)(source_size - 1);
    float ratio = (start + side - start) * last / (float)(target_size - 1);
    float place = start * last + (float)target * ratio;
    size_t near = smaller((size_t)place, source_size - 1);
    return (Between){near * step, smaller(near + 1, source_size - 1) * step, place - (float)near};
}

static inline float sample(const Picture *picture, size_t offset, size_t colour)
{
    offset += picture->colour_offsets[colour];
    return picture->bytes ? (float)picture->bytes[offset] * (1.0f / UINT8_MAX)
                          : picture_float(picture, offset, colour);
}

static inline float blend_across(const Picture *picture, size_t line, Between x, size_t colour)
{
    float near = sample(picture, line + x.near, colour);
    return near + (sample(picture, line + x.far, colour) - near) * x.share;
}

Picture tensorflow_crop(Easel *easel, const Picture *picture, float area, Extent target)
{
    float *result = take(easel, picture_room(target, sizeof(float)));
    if (!result)
        return (Picture){0};

    float side = sqrtf(area);
    float *next = result;
    for (size_t line = 0; line < target.height; line++) {
        Between y = locate(side, picture->height, target.height, line, picture->line_step);
        for (size_t column = 0; column < target.width; column++) {
            Between x = locate(side, picture->width, target.width, column, picture->pixel_step);
            for (size_t c = 0; c < COLOURS; c++) {
                float upper = blend_across(picture, y.near, x, c);
                *next++ = upper + (blend_across(picture, y.far, x, c) - upper) * y.share;
            }
        }
    }
    return float_picture(result, target);
}

static Picture to_bytes(Easel *easel, const Picture *picture, bool rounds)
{
    Extent extent = {picture->width, picture->height};
    uint8_t *bytes = take(easel, picture_room(extent, 1));
    if (!bytes)
        return (Picture){0};

    for (size_t i = 0; i < extent.width * extent.height * COLOURS; i++) {
        float value = rounds ? rintf(picture->floats[i]) : picture->floats[i] * (UINT8_MAX + 0.5f);
        bytes[i] = (uint8_t)(value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : value);
    }
    return packed_picture(bytes, extent);
}

Picture tensorflow_rounded(Easel *easel, const Picture *picture)
{
    return to_bytes(easel, picture, true);
}

Picture tensorflow_converted(Easel *easel, const Picture *picture)
{
    return to_bytes(easel, picture, false);
}
